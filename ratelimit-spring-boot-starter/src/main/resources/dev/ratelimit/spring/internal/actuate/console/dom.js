// Elements and words. ConsolePage joins the scripts into one module, so they share their names.

const byId = (id) => document.getElementById(id);

/** Makes an element, such as h("p.soft", "text"). Text is only ever set as text. */
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (typeof part === "string" || part instanceof Node) element.append(part);
    else if (part) {
      for (const [name, value] of Object.entries(part)) {
        if (name.startsWith("on")) element[name] = value;
        else if (name === "style") Object.assign(element.style, value);
        else if (value !== false) element.setAttribute(name, value);
      }
    }
  }
  return element;
}

/** The key names a control across refreshes, so that it keeps the focus. It must differ if the action does. */
const button = (key, style, onclick, ...parts) => h(`button.${style}`, { type: "button", "data-key": key, onclick }, parts);

const keyed = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Replaces an element's content only if it differs, so that selections stay and screen readers do not repeat it. */
function show(id, ...parts) {
  const target = byId(id);
  const next = target.cloneNode();
  next.append(...h("div", parts.filter((part) => part !== "")).childNodes);
  if (next.isEqualNode(target)) return;
  const focused = target.contains(document.activeElement) && document.activeElement.dataset.key;
  target.replaceChildren(...next.childNodes);
  if (focused) (keyed(focused) ?? target).focus({ preventScroll: true });
}

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const grouped = (text) => text.replace(/\d{4,}/g, (digits) => number(BigInt(digits)));
const clock = (instant) => new Date(instant).toLocaleTimeString("en-GB", { timeStyle: "short" });

function moment(instant) {
  const date = new Date(instant);
  const now = new Date();
  if (date.toDateString() === now.toDateString()) return `${clock(date)} today`;
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year })}, ${clock(date)}`;
}

const KINDS = { ip: "IP address", param: "parameter", path: "path value", bean: "key", global: "everyone" };
const kindName = (kind) => kind.split("+").map((part) => (Object.hasOwn(KINDS, part) ? KINDS[part] : part)).join(" + ");

/** An id is a stranger's text: it may be long, or hold characters that hide or reorder their neighbours. */
function idOf(caller) {
  if (caller.id === undefined) return `#${caller.digest.slice(0, 8)}`;
  const id = caller.id.replace(/[\p{Cc}\p{Cf}]/gu, "\uFFFD");
  return id.length > 120 ? `${id.slice(0, 120)}…` : id;
}

const nameOf = (caller) => [`${kindName(caller.kind)} `, h("bdi", idOf(caller))];
