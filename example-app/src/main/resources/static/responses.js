import { $, element, number, setText } from "/budget.js";

/** The responses of the last send, in the order in which they came. Each has a request, a status, headers and a text. */
let all = [];
let opened;
let frame;
let chosenByUser = false;

const kind = (status) => (status < 400 ? "admitted" : status === 429 ? "refused" : "failed");

export function clear(message) {
  all = [];
  chosenByUser = false;
  $("marks").replaceChildren();
  setText($("tally"), message);
  setText($("outcome"), "");
  open(undefined);
}

/** Adds a response, and opens it unless the user has opened another. */
export function add(response) {
  all.push(response);
  response.position = all.length;
  const label = `Response ${all.length}: HTTP ${response.status}`;
  response.mark = element("input", { type: "radio", name: "response", className: kind(response.status), title: label, ariaLabel: label });
  response.mark.addEventListener("click", () => {
    chosenByUser = true;
    open(response);
  });
  frame ??= requestAnimationFrame(draw);
}

/** Once a frame, as drawing each response would slow a burst down. */
function draw() {
  cancelAnimationFrame(frame);
  frame = undefined;
  if (all.length === 0) {
    return;
  }
  $("marks").append(...all.slice($("marks").childElementCount).map((it) => it.mark));
  if (!chosenByUser) {
    $("marks").scrollTop = $("marks").scrollHeight;
    open(all.at(-1));
  }
  const statuses = [...new Set(all.map((it) => it.status))].sort();
  setText($("tally"), statuses.map((status) => `${number(all.filter((it) => it.status === status).length)} × ${status}`).join(", "));
}

export function redraw(response) {
  if (response === opened) {
    setText($("body"), response.text);
  }
}

/** Says how the send ended. With no response to show, that is all there is to say. */
export function conclude(ending) {
  draw();
  const refused = all[0]?.status !== 429 && all.find((it) => it.status === 429);
  setText(all.length ? $("outcome") : $("tally"), [ending, refused && `The first 429 was response ${number(refused.position)}.`].filter(Boolean).join(" "));
}

function open(response) {
  opened = response;
  $("response").hidden = !response;
  if (response) {
    response.mark.checked = true;
  }
  $("status").className = response ? kind(response.status) : "";
  setText($("status"), response ? `HTTP ${response.status}` : "");
  setText($("request"), response ? `Response ${number(response.position)}, to ${response.request}` : "");
  setText($("headers"), response?.headers ?? "");
  setText($("body"), response?.text ?? "");
}
