# Every key is optional. `gpte doctor` checks this file.
budget: 2.00 # US dollars for one run
# test: make test
# lint: make lint
# model: anthropic/claude-sonnet-5-5
# files:
#   exclude: [] # never sent to the model
#   protect: [] # never changed
