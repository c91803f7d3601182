// Builds elements. Strings always become text nodes, so a name from a model can never become markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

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
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) fragment.append(child);
  }
  element.replaceChildren(fragment);
  return element;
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
