model: anthropic/claude-sonnet-5-5
budget: $1.50
attempts: 2
label: bot
files:
  include: [src/**, tests/**]
  exclude: secrets/
  protect: [LICENSE]
  tokens: 20000
setup: make setup
format: make format
lint: make lint
test: make test
timeout: 90
sandbox:
  kind: container
  image: python:3.12
  network: true
  env: [DATABASE_URL]
  paths: [/opt/data]
allow:
  bots: ["renovate[bot]"]
  workflows: true
pull_request:
  base: develop
  labels: [automated]
  reviewers: [writer, example/team]
  verified: true
roles:
  clarify: {model: openai/gpt-6-luna}
  plan: {model: openai/gpt-6.2-sol, max_tokens: 4000}
  edit: {max_tokens: 9000}
  repair: {model: azure/mine}
  review: {}
prices:
  azure/mine: {input: 1, output: 4}
tasks:
  template:
    run: copier update
    prompt: Resolve the conflicts.
    budget: 0.5
    sandbox: bubblewrap
