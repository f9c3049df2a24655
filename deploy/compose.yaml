# A whole cluster on one host. Copy compose.env.example to .env in this folder, fill it in, then:
#   docker compose up -d --build --scale worker=2
name: socrates-mol

x-socrates: &socrates
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-urls: &urls
  SOCRATES_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  SOCRATES_DATABASE_URL: postgresql://socrates:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/socrates

services:
  redis:
    image: redis:7.4
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    # The settings come on standard input, which keeps the password out of the process list.
    # Nothing is saved: whatever Redis loses is rebuilt from the database.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        maxmemory-policy noeviction
        save ""
        END
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
    ports: ["${BIND_ADDRESS:-127.0.0.1}:6379:6379"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: socrates
      POSTGRES_DB: socrates
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, socrates]
      interval: 5s
    ports: ["${BIND_ADDRESS:-127.0.0.1}:5432:5432"]

  retrieval:
    <<: *socrates
    command: [retrieval, --host, 0.0.0.0, --port, "8750"]
    environment:
      <<: *urls
      SOCRATES_RETRIEVAL_TOKEN: ${SOCRATES_RETRIEVAL_TOKEN:?set it in .env}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get('http://127.0.0.1:8750/health', trust_env=False).raise_for_status()
      interval: 15s
    ports: ["${BIND_ADDRESS:-127.0.0.1}:8750:8750"]

  worker:
    <<: *socrates
    command: [worker, --slots, "${WORKER_SLOTS:-512}"]
    stop_grace_period: 5m # the calls in flight are finished and stored
    environment:
      <<: *urls
      SOCRATES_RETRIEVAL_URL: http://retrieval:8750
      SOCRATES_RETRIEVAL_TOKEN: ${SOCRATES_RETRIEVAL_TOKEN:?set it in .env}
      # Only workers get the keys. Add a line for each api_key_env in your socrates.toml.
      MOONSHOT_API_KEY: ${MOONSHOT_API_KEY:-}
      DASHSCOPE_API_KEY: ${DASHSCOPE_API_KEY:-}
      DEEPSEEK_API_KEY: ${DEEPSEEK_API_KEY:-}
      ARK_API_KEY: ${ARK_API_KEY:-}
      ZAI_API_KEY: ${ZAI_API_KEY:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}

  flower:
    <<: *socrates
    command: [flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      <<: *urls
      SOCRATES_FLOWER_AUTH: ${SOCRATES_FLOWER_AUTH:?set it in .env}
    ports: ["${BIND_ADDRESS:-127.0.0.1}:5555:5555"]

volumes:
  database:
