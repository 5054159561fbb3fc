# A parameter that ends in `=` has a default.
names: [Config, Message, Model, Reply, Request, Result, Run, Sandbox, Task, Usage, Verdict, apply_reply,
  solve]
parameters:
  Message: [role, text, images=]
  Model.complete: [request, on_text]
  Reply: [text, usage=, stop=, replayed=, problem=, notes=]
  Request: [system, messages, max_tokens]
  Result: [exit_code, output]
  Sandbox.run: [command, directory, timeout, network]
  apply_reply: [directory, reply, check=, refuse=]
  solve: [prompt, directory, model, sandbox=, config=, steps=]
positional:
  Message: [role, text, images]
  Model.complete: [request, on_text]
  Reply: [text, usage, stop, replayed, problem, notes]
  Request: [system, messages, max_tokens]
  Result: [exit_code, output]
  Sandbox.run: [command, directory]
  apply_reply: [directory, reply]
  solve: [prompt, directory]
members:
  Config: [override, for_task]
  Model: [complete]
  Request: [texts, images]
  Run: [spend, save, load]
  Sandbox: [run]
record:
  Image: [media_type, data]
  Person: [name, email]
  Task: [prompt, title, mode, background, files, images, lite, command, offline, private, issue, pull,
    name, requester]
  Usage: [input, output, cache_read, cache_write, reasoning, estimated]
  Call: [role, model, usage, cost, seconds, stop, replayed, prompt, reply]
  Spend: [dollars, unpriced, estimated]
  Verdict: [path, status, reason, line, hunk, closest, attempt]
  Held: [path, reason, patch]
  Shown: [path, tokens, lines]
  Check: [command, status, exit_code, seconds, output, passed, failed, skipped, failures]
  Evidence: [verdict, reason, tree, chosen_by, setup, format, lint, before, alone, after, proving,
    proven, failures, excused, flags]
  Delivery: [branch, commit, pr_number, pr_url, open_url, total, log_url]
  Run: [version, id, task, outcome, problem, cancelled, budget, base, tree, patch, title, summary,
    shown, looked_up, left_out, calls, verdicts, missing, held, evidence, objections, notes, state,
    delivery, others]
commands:
  run: [--prompt-file, --issue, --task, --model, --budget, --test, --write, --pr, --lite, --clarify,
    --plan, --continue, --image, --cache, --yes, -y, --json, -C, --project, --improve, -i]
  select: [--prompt-file, --tokens, -C, --json]
  apply: [--check, -C, --json]
  init: [-C, --action, --prompts, --yes, -y, --force]
  doctor: [-C, --json]
  demo: [--replay, --yes, -y, --json, -C]
  tasks: [-C, --json]
  stats: [-C, --json]
  bench: [--model, --budget, --limit, --jobs, --shard, --agent, --resume, --clones, --predictions,
    -C, --json]
  action: [-C]
inputs: [github-token, anthropic-api-key, openai-api-key, model, budget, task, issue, stage, run-file]
outputs: [outcome, pr-url, pr-number, branch, cost, run-file]
