// The dialogs that change something. Each says what will happen before it does.

const field = (label, name, attributes) => h("label", label, h("input", { name, autocomplete: "off", ...attributes }));
const amountField = (label, name, attributes) => field(label, name, { type: "number", min: 0, max: 1e12, inputmode: "numeric", ...attributes });
const noteField = () => field("Why? Your colleagues will see this", "note", { maxlength: 500, placeholder: "Optional, such as a ticket number" });

function durationField(usual) {
  const durations = { "15m": "15 minutes", "1h": "1 hour", "1d": "1 day", "7d": "7 days", "30d": "30 days", "": "Until someone undoes it" };
  return h("label", "For how long", h("select", { name: "duration" },
    Object.entries(durations).map(([value, text]) => h("option", { value, selected: value === usual }, text))));
}

/** Leaves out the fields that were left empty. */
function post(target, body) {
  return sendChange("POST", pathOf(target), queryOf(target), Object.fromEntries(Object.entries(body).filter(([, value]) => value)));
}

const described = (entry) => [nameOf(entry.caller), `: ${entryText(entry)}.`];

function raise(target, caller, name, usage, limit) {
  const [, count, period] = usage.rate?.match(/^(\d+) per (.+)$/) ?? [];
  const now = Number(count ?? usage.size) - (usage.extra ?? 0);
  const toggle = ({ target: box }) => box.form.querySelectorAll("[type=number]").forEach((input) => (input.disabled = box.checked));
  ask({
    title: [`Raise “${name}” for `, nameOf(caller)],
    text: `It is now ${number(now)} ${period ? `${limit.unit} per ${period}` : "at once"}. The new limit replaces that for this caller only, and may also be lower.`,
    fields: [
      amountField(period ? `New limit: ${limit.unit} per ${period}` : "New limit: at once", "count", { value: now, required: true }),
      limit.algorithm.endsWith("bucket") && usage.size !== now && amountField("The most in one burst", "burst", { value: usage.size, required: true }),
      h("label.inline", h("input", { type: "checkbox", name: "unlimited", onchange: toggle }), "No limit at all"),
      durationField("1d"),
      noteField(),
    ],
    confirm: "Set the limit",
    run: ({ count, unlimited, ...rest }) =>
      post(target, { limit: name, ...rest, [period ? "rate" : "concurrent"]: unlimited ? "unlimited" : period ? `${count} per ${period}` : count }).then(described),
  });
}

function topUp(target, caller, name, usage, limit) {
  ask({
    title: [`Top up “${name}” for `, nameOf(caller)],
    text: `This adds to the quota once. What is left of it ends when the quota renews${usage.resetAt ? `, ${moment(usage.resetAt)}` : ""}.`,
    fields: [amountField(`Extra ${limit.unit}`, "extra", { min: 1, required: true }), noteField()],
    confirm: "Top up",
    run: (values) => post(target, { limit: name, ...values }).then(described),
  });
}

function ban(target, caller) {
  ask({
    title: ["Ban ", nameOf(caller)],
    text: `Every instance will refuse ${caller.kind === "global" ? "EVERYONE'S" : "this caller's"} requests under the policy ${target.policy}. You can undo it at any time.`,
    fields: [durationField("1h"), noteField()],
    confirm: "Ban",
    danger: true,
    run: (values) => post(target, { ban: true, ...values }).then(described),
  });
}

function reset(target, caller) {
  ask({
    title: ["Reset the usage of ", nameOf(caller)],
    text: `All that this caller has used under the policy ${target.policy} goes back to 0, quotas included. Bans and raised limits stay. This cannot be undone.`,
    confirm: "Reset usage",
    danger: true,
    run: () => sendChange("DELETE", pathOf(target), queryOf(target)).then(() => [nameOf(caller), ": the usage is reset."]),
  });
}

function undo(entry) {
  const effect = isBan(entry) ? "The ban ends now." : entry.type === "extra" ? "The top-up is taken back." : "The caller's usual limit applies again.";
  ask({
    title: ["Undo for ", nameOf(entry.caller)],
    text: `${entryText(entry)}. ${effect}`,
    confirm: "Undo",
    run: () => sendChange("DELETE", "/overrides", { id: entry.id }).then(() => [nameOf(entry.caller), `: undone. ${effect}`]),
  });
}

let announcement;

function announce(message) {
  show("done", message);
  clearTimeout(announcement);
  announcement = setTimeout(() => show("done"), 8000);
}

/** Opens the dialog. `run` takes the form's values, and resolves to a message. */
function ask({ title, text, fields = [], confirm, danger, run }) {
  const dialog = byId("dialog");
  const opener = document.activeElement.dataset.key ?? "";
  const part = byId(byId("overrides").contains(document.activeElement) ? "overrides" : "caller");
  let sending = false;
  const setSending = (now) => {
    sending = now;
    show("confirm", now ? "Saving…" : confirm);
    for (const id of ["confirm", "cancel"]) byId(id).setAttribute("aria-disabled", now);
  };
  show("dialog-title", title);
  show("dialog-text", text);
  show("dialog-problem");
  byId("fields").replaceChildren(h("div", fields));
  byId("confirm").className = danger ? "primary danger" : "primary";
  setSending(false);
  byId("cancel").onclick = () => sending || dialog.close();
  dialog.oncancel = () => !sending;
  // A second Escape closes a dialog whatever the page wants. And a refresh may have replaced the button that opened it.
  dialog.onclose = () => (sending ? dialog.showModal() : dialog.open || (keyed(opener) ?? part).focus({ preventScroll: true }));
  byId("change").onsubmit = async (event) => {
    event.preventDefault();
    if (sending) return;
    show("dialog-problem");
    setSending(true);
    try {
      const message = await run(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      announce(message);
    } catch (failure) {
      show("dialog-problem", failure.message);
    }
    setSending(false);
    refresh();
  };
  dialog.showModal();
  const first = byId("fields").querySelector("input, select");
  (first ?? byId(danger ? "cancel" : "confirm")).focus();
  first?.select?.();
}
