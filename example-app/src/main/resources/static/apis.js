const bearer = (token, more) => [token, { headers: { Authorization: `Bearer ${token}` }, ...more }];
const chat = (fields) => ({ model: "small", max_tokens: 2000, prompt: "Write 150 words about buckets", ...fields });

/**
 * What the home page offers. A "burst" is a size that reaches a 429, and "unreachable" says why none does. A caller's
 * settings win over a route's, and it may have some for one route. "inOrder" sends one request at a time, so that the
 * order of the responses means something.
 */
export const APIS = {
  booking: {
    about: "Leaky buckets for reads and writes, shared by all of a restaurant's keys, with daily caps and a limit for each address.",
    routes: { "POST /booking/reservations": { burst: 25 }, "GET /booking/reservations": { burst: 80 } },
    callers: Object.fromEntries([bearer("key.luigi.web"), bearer("key.luigi.phone"), bearer("key.sakura.web")]),
  },
  assistant: {
    about: "A request reserves max_tokens and takes a slot. When the answer ends, or you stop it, the true count replaces the reservation. acme-15 is billed on the 15th.",
    routes: {
      "POST /assistant/chat (streamed)": { burst: 6, body: chat({ stream: true }) },
      "POST /assistant/chat (whole)": { burst: 50, body: chat({ max_tokens: 500 }) },
      "POST /assistant/chat (into debt)": { burst: 10, body: chat({ extra_tokens: 15_000 }) },
      "POST /assistant/chat (into overage)": { burst: 10, body: chat({ model: "large", extra_tokens: 50_001_000 }) },
    },
    callers: Object.fromEntries([
      bearer("sk.starter.acme-15.web"),
      bearer("sk.starter.acme-15.phone"),
      bearer("sk.scale.globex.web", {
        "POST /assistant/chat (streamed)": { unreachable: "A browser opens too few connections to fill 20 slots." },
        "POST /assistant/chat (whole)": { burst: 1500 },
        "POST /assistant/chat (into debt)": { burst: 25 },
      }),
    ]),
  },
  ordering: {
    about: "120 requests in a window that opens with the first one. An address gets 30 failed sign-ins a minute; expired tokens do not count.",
    routes: { "GET /ordering/orders": { burst: 130 }, "GET /ordering/me": { burst: 130 } },
    callers: Object.fromEntries([
      bearer("conn.bistro"),
      bearer("conn.bakery"),
      bearer("unknown", { burst: 40, inOrder: true, signedOut: true }),
      bearer("expired.bistro", { burst: 40, signedOut: true, unreachable: "An expired token always gets 401." }),
    ]),
  },
  rates: {
    about: "A sliding minute and a monthly quota, by plan. free.acme and pro.acme are one account on two plans.",
    routes: { "GET /rates/latest?base=EUR": { burst: 110 }, "GET /rates/quota": { burst: 10, unreachable: "This request is free." } },
    callers: Object.fromEntries([
      bearer("free.acme"),
      bearer("pro.acme", { burst: 1050 }),
      bearer("enterprise.globex", { burst: 500, unreachable: "This account may send 25,000 a minute." }),
    ]),
  },
  programs: {
    about: "A token bucket whose size depends on the kind of caller. This API sends no limit headers and no Retry-After.",
    routes: { "GET /programs/offers": { burst: 8 }, "GET /programs/search": { burst: 8 } },
    callers: Object.fromEntries([
      ["no token", { headers: {} }],
      bearer("user.ann.laptop", { burst: 360 }),
      ["pk.shop", { headers: { "X-Public-Key": "pk.shop" }, burst: 850 }],
    ]),
  },
};
