import { budget } from "/budget.js";

const $ = (id) => document.getElementById(id);
let token = $("token").value;

/** The quota endpoint has the month in its body, and the minute in its headers. */
async function show() {
  const asked = token;
  const response = await fetch("/rates/quota", { headers: { Authorization: `Bearer ${encodeURIComponent(asked)}` } }).catch(() => null);
  const month = response?.ok ? await response.json() : null;
  if (asked !== token) {
    return;
  }
  $("problem").textContent = month ? "" : response ? "That token is not valid. Try free.acme or pro.acme." : "The API does not answer.";
  $("plan").textContent = month ? `You are on the ${month.plan} plan.` : "";
  if (!month) {
    $("minute").replaceChildren();
    $("month").replaceChildren();
    return;
  }
  const minute = (name) => (response.headers.has(`X-RateLimit-${name}`) ? Number(response.headers.get(`X-RateLimit-${name}`)) : null);
  const restart = month.resets_at ? `restarts on ${month.resets_at.slice(0, 10)}, 00:00 UTC` : "";
  $("minute").replaceChildren(budget("minute", "the last 60 seconds", minute("Limit") ?? 1, minute("Remaining")));
  $("month").replaceChildren(budget("month", restart, month.limit, month.remaining));
}

document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  token = $("token").value.trim();
  show();
});

show();
setInterval(() => document.hidden || show(), 1000);
