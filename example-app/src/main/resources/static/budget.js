const PATIENCE = 2500;

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Leaves a text alone that has not changed, so that a screen reader does not say it again. */
export function setText(node, text) {
  if (node.textContent !== text) {
    node.textContent = text;
  }
}

export const number = (figure) => figure.toLocaleString("en");

export const UNKNOWN = "Redis is away, so the usage is not known. Each instance enforces the limits by itself until it is back.";

/** Says why a request got no response. */
export const silence = (error) =>
  error.name === "TimeoutError" ? "The application does not answer in time." : "The application cannot be reached. Is it running?";

/** Draws a budget. A size of null is unlimited, and a remainder of null is not known, as while Redis is away. */
function budget({ name, note, size, remaining, used }) {
  const figure =
    size == null ? "no limit"
    : remaining == null ? "not known"
    : `${number(remaining)} of ${number(size)} left${used > size ? `, ${number(used - size)} over` : ""}`;
  const caption = element("div", {}, element("b", {}, name), element("small", {}, note ?? ""), element("output", { ariaLive: "off" }, figure));
  const meter = element("meter", { max: size, low: size / 10, high: size / 3, optimum: size, value: remaining, ariaLabel: name });
  return element("div", { className: "budget", id: `budget-${name}` }, caption, size == null || remaining == null ? "" : meter);
}

/** Redraws only after a change, so that a selection or a screen reader keeps its place. */
export function showBudgets(container, budgets) {
  const drawn = element("div", {}, ...budgets.map(budget));
  if (drawn.innerHTML !== container.innerHTML) {
    container.replaceChildren(...drawn.childNodes);
  }
}

/**
 * Reads a URL again and again while the page is visible. Returns a function that starts over at once.
 *
 * @param request gives the URL and the headers
 * @param show gets { response, body }, or { problem } and, if there was an answer, its status
 */
export function watch(millis, request, show) {
  let timer;
  let latest;
  async function read() {
    clearTimeout(timer);
    const turn = (latest = {});
    const result = document.hidden ? null : await ask(...request());
    if (turn === latest) {
      timer = setTimeout(read, millis);
      result && show(result);
    }
  }
  document.addEventListener("visibilitychange", read);
  return read;
}

async function ask(url, headers) {
  try {
    const response = await fetch(url, { headers, cache: "no-store", signal: AbortSignal.timeout(PATIENCE) });
    return response.ok
      ? { response, body: await response.json() }
      : { status: response.status, problem: `The application answers with HTTP ${response.status}.` };
  } catch (error) {
    return { problem: silence(error) };
  }
}
