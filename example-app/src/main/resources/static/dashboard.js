import { $, UNKNOWN, setText, showBudgets, watch } from "/budget.js";

let token = ($("token").value = sessionStorage.getItem("token") ?? "free.acme");

/** The quota endpoint has the month in its body, and the minute in its headers. */
function show({ response, body: month, status, problem }) {
  const unknown = month && month.limit != null && month.remaining == null;
  setText($("problem"), status === 401 ? "That token is not valid. Try free.acme or pro.acme." : (problem ?? (unknown ? UNKNOWN : "")));
  setText($("plan"), month ? `The account ${token.split(".")[1]} is on the ${month.plan} plan.` : "");
  const header = (name) => (response.headers.has(`X-RateLimit-${name}`) ? Number(response.headers.get(`X-RateLimit-${name}`)) : null);
  const restart = month?.resets_at && `restarts on ${month.resets_at.slice(0, 10)}, 00:00 UTC`;
  // While Redis is away there are no headers, which does not mean that there is no limit.
  const minuteSize = month && (unknown ? 0 : header("Limit"));
  showBudgets($("minute"), month ? [{ name: "minute", note: "the last 60 seconds", size: minuteSize, remaining: header("Remaining") }] : []);
  showBudgets($("month"), month ? [{ name: "month", note: restart, size: month.limit, remaining: month.remaining }] : []);
}

const refresh = watch(1000, () => ["/rates/quota", { Authorization: `Bearer ${encodeURIComponent(token)}` }], show);

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  token = $("token").value.trim();
  sessionStorage.setItem("token", token);
  show({});
  refresh();
});

refresh();
