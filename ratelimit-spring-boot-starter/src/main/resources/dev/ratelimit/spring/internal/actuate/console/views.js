// What each part of the page shows.

const soft = (...parts) => h("p.soft", parts);
const tag = (tone, text) => h(`span.tag.${tone}`, text);
const percent = (share) => `${Math.min(100, 100 * share).toFixed(2)}%`;
const bar = (tone, share, attributes) => h(`div.bar.${tone}`, attributes, h("div", { style: { width: percent(share) } }));

const STORES = {
  available: ["good", "Counting normally", ""],
  outage: ["bad", "Redis is away", "Redis is away. Usage is not known, and changes cannot be stored. Those in force still hold."],
  rejected: ["bad", "Redis rejects us", "Redis rejects the application's credentials or settings. An engineer must fix that."],
  clash: ["warn", "Shared by mistake", "Another application counts under the same policy names."],
};

function stateView(session, overview, stale) {
  const [tone, text] = stale ? ["bad", "No contact"] : overview.enabled ? STORES[overview.store] : ["warn", "Limiting is turned off"];
  return [
    session?.operator && h("small", "Signed in as ", h("bdi", session.operator)),
    session?.readOnly && tag("warn", "Read-only: you can look, but not change"),
    tag(tone, text),
  ];
}

const storeView = (overview) => [STORES[overview.store][2], overview.storeDetail && h("small", ` ${overview.storeDetail}`)];

function policiesView(names, activity, current) {
  return names.map((name) => {
    const { admitted = 0, refused = 0 } = activity.policies?.[name] ?? {};
    return button(`policy ${name}`, "", () => choosePolicy(name), { "aria-current": String(name === current) }, name,
      h("small", counted(admitted + refused, "request"), refused > 0 && [", ", h("span.bad", `${number(refused)} refused`)]));
  });
}

function trafficView({ traffic = [], admitted = 0, refused = 0 }, activity) {
  const source = activity.complete ? `From ${counted(activity.instances, "instance")}.` : "From this instance only, while Redis is away.";
  if (admitted + refused === 0) return soft(`No requests. ${source}`);
  const peak = Math.max(...traffic.map((point) => point.admitted + point.refused));
  const seconds = (new Date(traffic[1].start) - new Date(traffic[0].start)) / 1000;
  const part = (name, count) => count > 0 && h(`div.${name}`, { style: { height: `max(2px, ${percent(count / peak)})` } });
  const title = (point) => `${new Date(point.start).toLocaleTimeString("en-GB")}: ${number(point.admitted)} admitted, ${number(point.refused)} refused`;
  return [
    h("p.legend", h("span.key.admitted", h("b", number(admitted)), " admitted"), h("span.key.refused", h("b", number(refused)), " refused")),
    h("p.soft.scale", `${number(peak)} in ${seconds} seconds`),
    h("div.chart", { role: "img", "aria-label": `Requests over time, with a peak of ${number(peak)} in ${seconds} seconds` },
      traffic.map((point) => h("div", { title: title(point) }, part("refused", point.refused), part("admitted", point.admitted)))),
    h("p.soft.axis", h("span", clock(traffic[0].start)), h("span", source), h("span", "now")),
  ];
}

const callerLink = (list, policy, caller) =>
  button(`${list} ${policy} ${caller.digest}`, "link", () => openCaller({ policy, kind: caller.kind, digest: caller.digest }, true), nameOf(caller));

function rankingView(tone, policy, { callers = [], error = 0 } = {}, since) {
  if (!callers.length) return soft(`Nobody since ${clock(since)}.`);
  return [
    h("ol.ranking", callers.map(({ caller, count }) => h("li",
      h("div.line", callerLink(tone, policy, caller), h("span.figure", number(count))),
      bar(tone, count / callers[0].count)))),
    soft(`${tone === "refused" ? "Refusals" : "Requests"} since ${clock(since)}.`,
      error > 0 && ` A count may be up to ${number(error)} too low.`,
      callers.some(({ caller }) => caller.masked) && " Ids that may be secret are masked.",
      callers.some(({ caller }) => caller.id === undefined) && " # marks a caller that only another instance has seen."),
  ];
}

const isBan = (entry) => entry.type.startsWith("ban");

function entryText(entry) {
  const until = entry.until ? `until ${moment(entry.until)}` : "until undone";
  if (isBan(entry)) return `Banned ${until}`;
  return entry.type === "extra" ? `${number(entry.extra)} extra on “${entry.limit}”, ${until}` : `“${entry.limit}” is ${grouped(entry.allowance)}, ${until}`;
}

const ENTRY_TAGS = { numbers: ["good", "Own limit"], extra: ["good", "Top-up"], ban: ["bad", "Ban"], "ban-by-rule": ["bad", "Automatic ban"] };

function entriesView(list, entries, readOnly) {
  return h("ul.rows", entries.map((entry) => h("li",
    h("div",
      h("div.line", tag(...ENTRY_TAGS[entry.type]), list === "all" && callerLink(entry.id, entry.policy, entry.caller), h("span", entryText(entry))),
      h("small", entry.type === "ban-by-rule" ? "By the policy's rule" : ["By ", h("bdi", entry.by)], `, ${moment(entry.since)}`, entry.note && [": ", h("bdi", entry.note)]),
      entry.problem && h("small", h("span.warn", `It has no effect: ${entry.problem}`))),
    !readOnly && button(`undo ${list} ${entry.id}`, "", () => undo(entry), { "aria-label": `Undo for ${idOf(entry.caller)}: ${entryText(entry)}` }, "Undo"))));
}

function overridesView({ overrides = [], total = 0, next }, pages, readOnly) {
  if (!overrides.length && !pages.length) return soft("None. Look up a caller to raise a limit, top up a quota or ban.");
  return [
    entriesView("all", overrides, readOnly),
    (next || pages.length > 0) && h("div.buttons",
      pages.length > 0 && button("newer", "", () => turnTo(pages.slice(0, -1)), "Newer"),
      next && button("older", "", () => turnTo([...pages, next]), "Older"),
      h("small", `Page ${pages.length + 1}, of ${number(total)} in all`)),
  ];
}

function limitsView(policy) {
  const places = [policy.paths, policy.annotatedRoutes, policy.annotatedMethods].flatMap((list) => list ?? []);
  return [
    h("ul.rows", Object.entries(policy.limits).map(([name, limit]) => h("li", h("div",
      h("div.line", h("b", name), limit.shadow && tag("warn", "Only watches"), h("span.figure", grouped(limit.allowance))),
      h("small", `Counts ${limit.unit} ${limit.key === "global" ? "of everyone together" : `for each ${limit.key.replace(/[[\]]/g, "").replaceAll(",", " and")}`}`),
      Object.entries(limit.plans ?? {}).map(([plan, allowance]) => h("small", `On the ${plan} plan: ${grouped(allowance)}`)))))),
    policy.ban && soft(`${policy.ban.shadow ? "Would ban" : "Bans"} by ${policy.ban.key} for ${counted(Math.ceil(policy.ban.durationSeconds / 60), "minute")}`,
      ` when responses of ${policy.ban.statuses.join(" or ")} reach ${policy.ban.after}.`),
    places.length > 0 && soft(`Applies to ${places.join(", ")}`),
  ];
}

function instancesView({ instances = [], latest, complete }) {
  const sources = { deployed: "Deployed policies", replaced: "Policies set by its own code" };
  return [
    h("ul.rows", instances.map((instance) => h("li", h("div",
      h("div.line", h("b", instance.name), instance.self && h("small", "this one"), h("span.figure", sources[instance.source] ?? `Published version ${instance.version}`)),
      instance.problem && h("small", h("span.bad", `Kept its old policies: ${instance.problem}`)))))),
    latest && soft(h("bdi", latest.by), latest.deployed ? " returned to the deployed policies" : ` published version ${latest.version}`, `, ${moment(latest.at)}.`),
    !complete && soft("The other instances cannot be seen while Redis is away."),
  ];
}

function budgetView(target, caller, name, usage, limit, readOnly) {
  const measured = usage.known && usage.size !== undefined;
  const share = measured ? (usage.size === 0 ? 1 : usage.used / usage.size) : 0;
  const figure = measured ? `${number(usage.used)} of ${number(usage.size)} used` : usage.size === undefined ? "No limit" : "Not known";
  const renews = limit.algorithm === "quota" || limit.algorithm === "fixed-window";
  const act = (label, change) => button(`${label} ${name}`, "", () => change(target, caller, name, usage, limit), { "aria-label": `${label} ${name}` }, label);
  return h("div.budget", { "data-limit": name },
    h("div",
      h("div.line", h("b", name),
        usage.overridden && tag("good", "Own limit"),
        limit.shadow ? tag("warn", "Only watches") : share >= 1 && tag(usage.overage ? "warn" : "bad", usage.overage ? "In overage" : "Used up"),
        h("span.figure", figure)),
      bar(share >= 1 ? "bad" : share >= 0.8 ? "warn" : "good", share, measured && { role: "meter", "aria-label": name, "aria-valuenow": Math.min(100, Math.round(100 * share)), "aria-valuetext": figure }),
      h("small", usage.size !== undefined && (usage.rate ? grouped(usage.rate).replace(" per", ` ${limit.unit} per`) : `${number(usage.size)} at once`),
        usage.extra && `, including ${number(usage.extra)} topped up`,
        renews && usage.resetAt && usage.used > 0 && `. Renews ${moment(usage.resetAt)}`)),
    !readOnly && usage.size !== undefined && h("div.buttons", act("Raise", raise), limit.algorithm === "quota" && act("Top up", topUp)));
}

function planView(target, found, policy) {
  if (found.planSeenAt || policy.plans?.length < 2 || !policy.plans || !Object.keys(found.limits ?? {}).length) return null;
  const shown = Object.values(found.limits)[0].plan;
  return h("label.inline", "Its plan is not known. Show as",
    h("select", { "data-key": "plan", onchange: (event) => openCaller({ ...target, plan: event.target.value }) },
      policy.plans.map((plan) => h("option", { selected: plan === shown }, plan))));
}

function callerView(target, found, policy, readOnly) {
  const { caller, limits = {}, overrides = [] } = found;
  const banned = overrides.find(isBan);
  const budgets = Object.entries(limits).filter(([name]) => policy.limits[name]);
  return [
    h("div.heading",
      h("div", h("h3", nameOf(caller)), found.planSeenAt && found.plan && h("small", `On the ${found.plan} plan, as seen ${moment(found.planSeenAt)}`)),
      h("div.buttons",
        !readOnly && budgets.length > 0 && button("reset", "", () => reset(target, caller), "Reset usage"),
        !readOnly && !banned && button("ban", "danger", () => ban(target, caller), "Ban"),
        button("close", "", closeCaller, "Close"))),
    banned && h("p.notice.bad", `${entryText(banned)}. Its requests under this policy are refused.`),
    found.warning && h("p.notice.warn", found.warning),
    planView(target, found, policy),
    budgets.map(([name, usage]) => budgetView(target, caller, name, usage, policy.limits[name], readOnly)),
    overrides.length > 0 && [h("h4", "Changes for this caller"), entriesView("own", overrides, readOnly)],
  ];
}
