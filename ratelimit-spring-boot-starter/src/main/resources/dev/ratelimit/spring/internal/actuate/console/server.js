// Requests to the endpoint.

/** Taken from the address bar, so it is right under any base path and behind any proxy. */
const ENDPOINT = location.origin + location.pathname.replace(/\/console\/*$/, "");
const PATIENCE_MILLIS = 8000;

/** Its message is for the operator. The status is 0 if there was no answer, and it is explained if the endpoint itself gave the reason. */
class Failure extends Error {
  constructor(message, status = 0, explained = false) {
    super(message);
    this.status = status;
    this.explained = explained;
  }
}

const SIGNED_OUT = "You are signed out. Reload the page to sign in again.";
const STATUSES = {
  401: SIGNED_OUT,
  403: "You are not allowed to do this. If you were before, reload the page to sign in again.",
  405: "The console is read-only.",
  429: "The console's own requests are being rate limited.",
};

/** Ids travel in the query, since a path cannot carry every text. A list becomes a repeated parameter. */
async function send(method, path, query = {}, body = undefined, headers = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().filter(Boolean).map((one) => [name, one]));
  const search = pairs.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  let response, text;
  try {
    response = await fetch(`${ENDPOINT}${path}${search && "?"}${search}`, {
      method,
      headers: { Accept: "application/json", "X-Requested-With": "XMLHttpRequest", ...(body && { "Content-Type": "application/json" }), ...headers },
      body: body && JSON.stringify(body),
      cache: "no-store",
      redirect: "manual",
      signal: AbortSignal.timeout(PATIENCE_MILLIS),
    });
    text = await response.text();
  } catch (error) {
    throw new Failure(error instanceof TypeError ? "The application cannot be reached." : "The application does not answer in time.");
  }
  if (response.type === "opaqueredirect") throw new Failure(SIGNED_OUT, 401);
  if (response.status === 204) return {};
  const json = parsed(text);
  if (response.ok && json) return json;
  // Spring's own error page has a field of the same name, beside others.
  if (json?.error && Object.keys(json).length === 1 && typeof json.error === "string") {
    throw new Failure(json.error.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, "."), response.status, true);
  }
  const unexpected = response.ok ? "Something else answered in the application's place. Reload the page." : `The application answers with HTTP ${response.status}.`;
  throw new Failure(STATUSES[response.status] ?? unexpected, response.status);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Sends a change with fresh proofs that it comes from this page. */
async function sendChange(method, path, query, body) {
  const { headers = {} } = await send("GET", "/session").catch((failure) => {
    throw new Failure(`${failure.message} Nothing was changed.`, failure.status);
  });
  try {
    return await send(method, path, query, body, headers).catch((failure) => {
      // Set up for single-page applications, Spring Security takes only the token as its cookie has it.
      const token = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/)?.[1];
      if (failure.status !== 403 || !token) throw failure;
      return send(method, path, query, body, { ...headers, "X-XSRF-TOKEN": token });
    });
  } catch (failure) {
    if (!failure.explained && (failure.status < 400 || failure.status >= 500)) {
      failure.message += " The change was not confirmed. Close this and check whether it was made, before you try again.";
    }
    throw failure;
  }
}

/** A target names a caller: a policy, a kind, and either ids or a digest. */
const pathOf = (target) => `/${encodeURIComponent(target.policy)}/${encodeURIComponent(target.kind)}`;
const queryOf = (target) => ({ id: target.ids, digest: target.digest });
