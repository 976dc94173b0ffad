# After Discord's published limits (docs/topics/rate-limits.md in discord/discord-api-docs).
# Discord publishes no numbers for single routes, so those below are ours. The caller is the bot, or else the address.
ratelimit:
  response:
    template: '{"message": "You are being rate limited.", "retry_after": {wait:decimal}, "global": false}'

  policies:
    global:
      paths: /api/**
      exclude-paths: /api/interactions/**
      response:
        headers: none
        refusal-headers: { X-RateLimit-Global: "true", X-RateLimit-Scope: global }
        template: '{"message": "You are being rate limited.", "retry_after": {wait:decimal}, "global": true}'
      limits:
        second: { algorithm: fixed-window, rate: 50/s }
      failed-authentications: { rate: 10000/10m }

    # Each route counts apart, and within it each channel or guild.
    routes:
      paths: ["/api/channels/{major}/**", "/api/guilds/{major}/**"]
      response:
        headers: x-ratelimit
        extra-headers: { X-RateLimit-Reset-After: "{reset:decimal}", X-RateLimit-Bucket: "{name}" }
        refusal-headers: { X-RateLimit-Scope: user }
      limits:
        route: { algorithm: fixed-window, rate: 5/5s, key: [caller, route, "path:major"] }

    # All bots share a guild's limit, and the headers go on describing the bot's own.
    emojis:
      paths: /api/guilds/{guild}/emojis/**
      methods: write
      response:
        headers: none
        refusal-headers: { X-RateLimit-Scope: shared }
        template: '{"message": "The resource is being rate limited.", "retry_after": {wait:decimal}, "global": false}'
      limits:
        guild: { algorithm: fixed-window, rate: 8/h, key: "path:guild" }
