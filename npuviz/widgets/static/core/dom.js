// Builds elements. Strings always become text nodes, so a name from a model can never become markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const FOCUSABLE = ":is(button, input, select, summary, [tabindex]):not(:disabled, [hidden])";

/** Set attributes; `onclick` and its like take listeners, and `style` takes an object. */
export function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (name === "style") {
      Object.entries(value).forEach(([property, setting]) => element.style.setProperty(property, setting));
    } else if (value === null || value === undefined || value === false) {
      element.removeAttribute(name);
    } else {
      const text = value === true ? "" : String(value);
      // Setting an attribute repaints, even to the value that it has.
      if (element.getAttribute(name) !== text) element.setAttribute(name, text);
    }
  }
  return element;
}

/** Replace an element's children. Arrays are flattened, and null, false and "" are left out. */
export function fill(element, ...children) {
  const refocus = rememberFocus(element);
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) fragment.append(child);
  }
  element.replaceChildren(fragment);
  refocus?.();
  return element;
}

/** If the keyboard is within the element, a function that puts it on the control that took the old one's place. */
function rememberFocus(element) {
  const focused = document.activeElement;
  if (!element.isConnected || focused === element || !element.contains(focused)) return null;
  const nameOf = (control) =>
    control.dataset.key ?? control.getAttribute("aria-label") ?? control.textContent;
  const position = [...element.querySelectorAll(FOCUSABLE)].indexOf(focused);
  return () => {
    const controls = [...element.querySelectorAll(FOCUSABLE)];
    const namesakes = controls.filter((control) => nameOf(control) === nameOf(focused));
    const successor = namesakes.length === 1 ? namesakes[0] : (controls[position] ?? controls.at(-1));
    (successor ?? element.closest("[tabindex]"))?.focus({ preventScroll: true });
  };
}

export function html(tag, attributes = {}, ...children) {
  return fill(assign(document.createElement(tag), attributes), children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(assign(document.createElementNS(SVG_NAMESPACE, tag), attributes), children);
}

export function div(className, ...children) {
  return html("div", { class: className }, children);
}

export function span(className, ...children) {
  return html("span", { class: className }, children);
}

/** Call `listener(width, height)` whenever the element is on the page at a new size. */
export function onResize(element, listener) {
  new ResizeObserver(() => {
    if (element.clientWidth > 0) listener(element.clientWidth, element.clientHeight);
  }).observe(element);
}

/** Bring a child into the middle of a scrolling box. `scrollIntoView` would move the notebook too. */
export function scrollWithin(box, child) {
  const outer = box.getBoundingClientRect();
  const inner = child.getBoundingClientRect();
  const stickyHeader = 28;
  if (inner.top < outer.top + stickyHeader || inner.bottom > outer.bottom) {
    box.scrollTop += inner.top - outer.top - Math.max(outer.height - inner.height, 0) / 2;
  }
}
