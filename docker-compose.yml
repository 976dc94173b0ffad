# Redis with persistence, and two instances of the example app that share it.
# Build the jar first: mvn -q -DskipTests package
name: ratelimit-example

x-app: &app
  image: eclipse-temurin:17-jre
  user: nobody
  volumes:
    - ./example-app/target/example-app.jar:/example-app.jar:ro
  # Inside its container the app listens on every address. Only loopback is published.
  command: >-
    java -jar /example-app.jar
    --server.address=0.0.0.0 --ratelimit.store=redis --spring.data.redis.host=redis
  depends_on:
    redis:
      condition: service_healthy

services:
  redis:
    image: redis:8-alpine
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    volumes:
      - redis-data:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 15

  app-1:
    <<: *app
    ports: ["127.0.0.1:8080:8080"]

  app-2:
    <<: *app
    ports: ["127.0.0.1:8081:8080"]

volumes:
  redis-data:
