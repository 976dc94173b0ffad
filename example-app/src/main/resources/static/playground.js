import { APIS } from "/apis.js";
import { $, UNKNOWN, number, setText, showBudgets, silence, watch } from "/budget.js";
import * as responses from "/responses.js";

/** A browser has six connections to a host. The others are left for watching the budgets. */
const AT_ONCE = 4;
const PATIENCE = 10_000;
const ROOM_FOR_A_RESPONSE = 300;
const FIELDS = ["api", "route", "caller"];

/** Aborts the send that is under way; null if there is none. */
let sending = null;

/** What the form has chosen, with the settings of the route and the caller. */
function choice() {
  const api = APIS[$("api").value];
  const caller = api.callers[$("caller").value];
  const [method, path] = $("route").value.split(" ");
  const name = `${method} ${path} as ${$("caller").value}`;
  return { ...api, ...api.routes[$("route").value], ...caller, ...caller[$("route").value], method, path, name };
}

const refreshBudgets = watch(
  400,
  () => {
    const { headers, body, signedOut } = choice();
    return [`/playground/${$("api").value}${body ? `?model=${body.model}` : ""}`, signedOut ? {} : headers];
  },
  ({ body = [], problem }) => {
    // A token that is not valid has only its address's budget of failures.
    const budgets = body.filter((it) => (it.name === "failed-authentications") === Boolean(choice().signedOut));
    setText($("problem"), problem ?? (budgets.some((it) => it.size != null && it.remaining == null) ? UNKNOWN : ""));
    showBudgets($("budgets"), budgets.map((it) => ({ ...it, note: it.rate?.replace(/^\d+/, (count) => number(Number(count))) })));
  },
);

/** Makes the form consistent, from the choices that are wanted, and keeps it in the URL for Back and for a reload. */
function choose(wanted) {
  const offer = (field, options) => {
    const names = Object.keys(options);
    if (names.join() !== [...$(field).options].map((option) => option.value).join()) {
      $(field).replaceChildren(...names.map((name) => new Option(name)));
    }
    $(field).value = names.includes(wanted.get(field)) ? wanted.get(field) : names[0];
  };
  offer("api", APIS);
  offer("route", APIS[$("api").value].routes);
  offer("caller", APIS[$("api").value].callers);
  history.replaceState(null, "", `?${chosen()}`);

  const { burst, about, unreachable } = choice();
  $("count").value = burst;
  $("about").textContent = unreachable ? `${about} ${unreachable} A burst will get no 429.` : about;
  sending?.abort();
  setSending(null);
  responses.clear("Nothing sent yet.");
  showBudgets($("budgets"), []);
  refreshBudgets();
}

const chosen = () => new URLSearchParams(FIELDS.map((field) => [field, $(field).value]));

/** A button that is really disabled would lose the focus. */
function setSending(controller) {
  sending = controller;
  $("one").ariaDisabled = $("burst").ariaDisabled = $("summary").ariaBusy = String(controller !== null);
  $("stop").ariaDisabled = String(controller === null);
}

async function send(count) {
  const request = choice();
  const own = new AbortController();
  setSending(own);
  responses.clear("Waiting for a response…");
  // On a narrow screen the responses are below the form.
  if ($("summary").getBoundingClientRect().bottom > innerHeight - ROOM_FOR_A_RESPONSE) {
    $("responses").scrollIntoView();
  }
  let left = count;
  const lane = async () => {
    while (left-- > 0) {
      await exchange(request, own.signal);
    }
  };
  const failure = await Promise.all(Array.from({ length: request.inOrder ? 1 : AT_ONCE }, lane)).then(() => null, (error) => error);
  own.abort();
  if (sending === own) {
    responses.conclude(failure && (failure.name === "AbortError" ? "Stopped." : silence(failure)));
    setSending(null);
    refreshBudgets();
  }
}

/** Sends one request and reads its response. It gives up if nothing arrives for a while. */
async function exchange({ method, path, headers, body, name }, stop) {
  const late = new AbortController();
  let timer;
  const keepWaiting = () => {
    clearTimeout(timer);
    timer = setTimeout(() => late.abort(new DOMException("No answer", "TimeoutError")), PATIENCE);
  };
  try {
    keepWaiting();
    const response = await fetch(path, {
      method,
      headers: body ? { ...headers, "Content-Type": "application/json" } : headers,
      body: JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.any([stop, late.signal]),
    });
    const streams = response.headers.get("Content-Type")?.startsWith("text/event-stream");
    const shown = {
      request: body ? `${name}, with ${JSON.stringify(body, null, 1).replace(/\s+/g, " ")}` : name,
      status: response.status,
      headers: [...response.headers]
        .filter(([header]) => /ratelimit|retry-after|request-id|content-type$/.test(header))
        .map((pair) => pair.join(": "))
        .join("\n"),
      text: streams ? "" : pretty(await response.text()),
    };
    stop.throwIfAborted();
    responses.add(shown);
    if (streams) {
      await readEvents(response, ({ text, usage }) => {
        keepWaiting();
        shown.text += text ?? `\n\nUsed ${usage.total_tokens} tokens.`;
        responses.redraw(shown);
      });
    }
  } finally {
    clearTimeout(timer);
  }
}

async function readEvents(response, onEvent) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const events = (rest + chunk.value).split("\n\n");
    rest = events.pop();
    events.forEach((event) => onEvent(JSON.parse(event.replace("data:", ""))));
  }
}

function pretty(text) {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return text;
  }
}

function onSubmit(form, count) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    sending || send(count());
  });
}

onSubmit($("one").form, () => 1);
onSubmit($("burst").form, () => $("count").valueAsNumber);
$("stop").addEventListener("click", () => sending?.abort());
FIELDS.forEach((field) => $(field).addEventListener("change", () => choose(chosen())));
choose(new URLSearchParams(location.search));
