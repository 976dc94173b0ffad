// What the operator has chosen, and keeping the page up to date.

const REFRESH_MILLIS = 5000;
const OTHER_KIND = "?";

const chosen = { policy: location.hash.slice(1), target: null, pages: [] };
let session, overview, lastContact, nextRefresh;

/** Each refresh and look-up takes a number, so that a late answer cannot replace a newer one. */
let refreshes = 0;
let lastAnswered = 0;
let lookUps = 0;

async function refresh() {
  const turn = ++refreshes;
  clearTimeout(nextRefresh);
  try {
    const [newSession, newOverview] = await Promise.all([session ?? send("GET", "/session"), send("GET", "")]);
    if (turn !== refreshes) return;
    [session, overview] = [newSession, newOverview];
    const names = Object.keys(overview.policies ?? {}).sort();
    if (names.length && !names.includes(chosen.policy)) return choosePolicy(names[0]);
    const { policy, pages } = chosen;
    const parts = names.length && await Promise.all([
      send("GET", "/activity", { policy }),
      send("GET", "/overrides", { policy, type: byId("type").value, after: pages.at(-1), size: 10 }),
      send("GET", "/published"),
      chosen.target && showCaller(chosen.target),
    ]);
    if (turn !== refreshes) return;
    byId("page").hidden = !parts;
    show("empty", parts ? "" : "The application has no policies.");
    if (parts) showPolicy(names, ...parts);
    [lastContact, lastAnswered] = [new Date(), turn];
    showContact(null);
  } catch (failure) {
    if (turn > lastAnswered) showContact(failure);
    if (turn !== refreshes) return;
  }
  nextRefresh = setTimeout(() => document.hidden || refresh(), REFRESH_MILLIS);
}

function showContact(failure) {
  const age = lastContact ? ` The grey figures are from ${lastContact.toLocaleTimeString("en-GB")}.` : "";
  show("problem", failure ? `${failure.message}${age} Trying again…` : "");
  show("state", stateView(session, overview, failure));
  show("store", !failure && storeView(overview));
  show("application", session?.application);
  document.body.classList.toggle("stale", Boolean(failure));
  document.body.classList.toggle("read-only", Boolean(session?.readOnly));
  byId("empty").hidden = Boolean(failure) || !byId("page").hidden;
}

function showPolicy(names, activity, overrides, published) {
  const { policy, pages } = chosen;
  const seen = activity.policies[policy];
  show("policies", policiesView(names, activity, policy));
  if (byId("policy").textContent !== policy) byId("policies").scrollLeft = keyed(`policy ${policy}`).offsetLeft - 40;
  show("policy", policy);
  offerKinds(seen.kinds ?? [], seen.otherKinds);
  show("traffic", trafficView(seen, activity));
  show("busiest", rankingView("admitted", policy, seen.busiest, activity.callersSince));
  show("refused", rankingView("refused", policy, seen.mostRefused, activity.callersSince));
  show("overrides", overridesView(overrides, pages, session.readOnly));
  show("limits", limitsView(overview.policies[policy]));
  show("instances", instancesView(published));
}

function choosePolicy(name) {
  Object.assign(chosen, { policy: name, pages: [] });
  history.replaceState(null, "", `#${name}`);
  forgetCaller();
  return refresh();
}

function turnTo(pages) {
  chosen.pages = pages;
  refresh();
}

/** A kind that the operator chose, or has typed an id for, stays chosen. */
function offerKinds(kinds, otherKinds) {
  const select = byId("kind");
  const typed = [...byId("ids").querySelectorAll("input")].some((input) => input.value);
  const kept = (typed || select.dataset.touched) && select.dataset.policy === chosen.policy ? select.value : null;
  if (document.activeElement === select && select.dataset.policy === chosen.policy) return;
  const offered = [...new Set([...kinds, ...(kept && kept !== OTHER_KIND ? [kept] : [])])];
  show("kind", offered.map((kind) => h("option", { value: kind }, kindName(kind))), otherKinds && h("option", { value: OTHER_KIND }, "another kind…"));
  select.value = kept ?? select.options[0]?.value;
  select.dataset.policy = chosen.policy;
  if (!kept) delete select.dataset.touched;
  offerIds();
}

const typedKind = () => (byId("kind").value === OTHER_KIND ? byId("other-kind").value.trim() : byId("kind").value);

/** One field for each part of the kind. What was typed stays. */
function offerIds() {
  const other = byId("kind").value === OTHER_KIND;
  byId("other").hidden = !other;
  byId("other-kind").required = other;
  const typed = [...byId("ids").querySelectorAll("input")].map((input) => input.value);
  const kinds = typedKind() === "global" ? [] : typedKind().split("+");
  show("ids", kinds.map((kind, index) => {
    const input = h("input", { id: `id-${index}`, required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
    input.value = typed[index] ?? "";
    return h("label", kind === "ip" ? "Address" : other || kinds.length === 1 ? "Id" : `Id of the ${kindName(kind)}`, input);
  }));
}

async function showCaller(target) {
  const turn = ++lookUps;
  const found = await send("GET", pathOf(target), { ...queryOf(target), plan: target.plan }).catch((failure) => {
    // The policies may have changed so that this caller is no longer counted. That is no loss of contact.
    if (failure.status !== 400 || turn !== lookUps) throw failure;
    forgetCaller();
    show("search-problem", failure.message);
  });
  if (turn !== lookUps) return;
  show("search-problem");
  show("caller", callerView(target, found, overview.policies[target.policy], session.readOnly));
}

async function openCaller(target, listed) {
  if (!target.plan) forgetCaller();
  chosen.target = target;
  if (!target.plan) show("caller", soft("Looking up…"));
  if (listed) {
    for (const input of byId("ids").querySelectorAll("input")) input.value = "";
    byId("find").scrollIntoView({ block: "nearest" });
  }
  try {
    await showCaller(target);
    if (chosen.target === target && !target.plan) byId("caller").focus();
  } catch (failure) {
    if (chosen.target !== target) return;
    forgetCaller();
    show("search-problem", failure.message);
  }
}

function forgetCaller() {
  chosen.target = null;
  lookUps++;
  show("caller");
  show("search-problem");
}

function closeCaller() {
  forgetCaller();
  byId("kind").focus();
}

// The form is for the policy that the page shows, which lags behind the choice while the server is slow.
byId("search").onsubmit = (event) => {
  event.preventDefault();
  const ids = [...byId("ids").querySelectorAll("input")].map((input) => input.value.trim());
  openCaller({ policy: byId("kind").dataset.policy, kind: typedKind(), ids: ids.length ? ids : ["all"] });
};
byId("kind").onchange = () => {
  byId("kind").dataset.touched = true;
  offerIds();
};
byId("other-kind").oninput = offerIds;
byId("type").onchange = () => turnTo([]);
window.onhashchange = () => choosePolicy(location.hash.slice(1));
document.onvisibilitychange = () => document.hidden || refresh();
refresh();
