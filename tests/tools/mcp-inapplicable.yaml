# Checks within the scenarios of tests/conformance that cannot apply to Inquest.
server:
  # These call the suite's own diagnostic tools, for sampling, elicitation and logging.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # Inquest has no prompts.
  - caching:sep-2549-prompts-list-caching-hints
