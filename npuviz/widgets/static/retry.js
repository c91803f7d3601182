// On a busy machine Voila now and then fails to fetch the explorer from its kernel. Loading again cures it.

const [KEY, MOST_RETRIES] = ["npuviz-retries", 2];

const timer = setInterval(() => {
  if (document.querySelector(".npuviz-explorer")) {
    clearInterval(timer);
    sessionStorage.removeItem(KEY);
  } else if (document.body.innerText.includes("Error displaying widget")) {
    clearInterval(timer);
    const retries = Number(sessionStorage.getItem(KEY));
    sessionStorage.setItem(KEY, retries + 1);
    if (retries < MOST_RETRIES) location.reload();
  }
}, 500);
