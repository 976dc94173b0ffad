import { budget } from "/budget.js";

const bearer = (token) => ({ Authorization: `Bearer ${token}` });
const tokens = (...all) => Object.fromEntries(all.map((token) => [token, bearer(token)]));

const APIS = {
  booking: {
    about: "Leaky buckets for reads and writes, shared by all of a restaurant's keys, with daily caps and a limit for each address.",
    routes: ["POST /booking/reservations", "GET /booking/reservations"],
    callers: tokens("key.luigi.web", "key.luigi.phone", "key.sakura.web"),
    burst: 25,
  },
  ordering: {
    about: "120 requests in a window that opens with the first one. An address gets 30 failed sign-ins a minute; expired tokens do not count.",
    routes: ["GET /ordering/orders", "GET /ordering/me"],
    callers: tokens("conn.bistro", "conn.bakery", "unknown", "expired.bistro"),
    burst: 130,
  },
  rates: {
    about: "A sliding minute and a monthly quota, by plan. free.acme and pro.acme are one account on two plans.",
    routes: ["GET /rates/latest?base=EUR", "GET /rates/quota"],
    callers: tokens("free.acme", "pro.acme", "enterprise.globex"),
    burst: 110,
  },
  programs: {
    about: "A token bucket whose size depends on the kind of caller. This API sends no limit headers and no Retry-After.",
    routes: ["GET /programs/offers", "GET /programs/search"],
    callers: { "no token": {}, ...tokens("user.ann.laptop"), "pk.shop": { "X-Public-Key": "pk.shop" } },
    burst: 8,
  },
};

const $ = (id) => document.getElementById(id);
const offer = (select, names) => select.replaceChildren(...names.map((name) => new Option(name)));
const headers = () => APIS[$("api").value].callers[$("caller").value];
const selection = () => `${$("api").value} ${$("caller").value}`;

async function showBudgets() {
  const asked = selection();
  const response = await fetch(`/playground/${$("api").value}`, { headers: headers() }).catch(() => null);
  const budgets = response?.ok ? await response.json() : null;
  if (asked === selection()) {
    $("budgets").replaceChildren(
      ...(budgets?.map((it) => budget(it.name, it.rate, it.size, it.remaining)) ??
        [response ? "This token is not valid, so it has no budget." : "The application does not answer."]),
    );
  }
}

async function showResponse(response) {
  const text = await response.text();
  $("status").textContent = `HTTP ${response.status}`;
  $("status").className = response.ok ? "" : "refused";
  $("headers").textContent = [...response.headers]
    .filter(([name]) => /ratelimit|retry-after|request-id|content-type$/.test(name))
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
  $("body").textContent = text && JSON.stringify(JSON.parse(text), null, 2);
}

async function send(count) {
  const [method, path] = $("route").value.split(" ");
  const request = { method, headers: headers() };
  const statuses = new Map();
  $("marks").replaceChildren();
  for (let sent = 0; sent < count; sent++) {
    const response = await fetch(path, request);
    statuses.set(response.status, (statuses.get(response.status) ?? 0) + 1);
    $("marks").append(Object.assign(document.createElement("i"), { className: response.ok ? "" : "refused" }));
    $("tally").textContent = [...statuses].map(([status, times]) => `${times} × ${status}`).join(", ");
    await showResponse(response);
  }
}

function chooseApi() {
  const api = APIS[$("api").value];
  offer($("route"), api.routes);
  offer($("caller"), Object.keys(api.callers));
  $("count").value = api.burst;
  $("about").textContent = api.about;
  showBudgets();
}

document.querySelector("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  $("one").disabled = $("burst").disabled = true;
  await send(event.submitter === $("burst") ? $("count").valueAsNumber : 1).catch((error) => ($("tally").textContent = error));
  await showBudgets();
  $("one").disabled = $("burst").disabled = false;
});
$("api").addEventListener("change", chooseApi);
$("caller").addEventListener("change", showBudgets);

offer($("api"), Object.keys(APIS));
chooseApi();
setInterval(() => document.hidden || showBudgets(), 500);
