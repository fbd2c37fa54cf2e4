name: inquest/describe
version: 1.0.0
description: Drafts an agent's description from its declaration.
inputs:
  declaration: { type: string, description: The declaration to describe }
permissions:
  networks: [demo]
  tools: {}
steps:
  - id: draft
    ai: >-
      The input `declaration` declares a research agent, which can only read. Describe it for someone who is deciding
      whether to run it: what it tells them, what they must give it, and what it reads. Go by its steps and findings,
      not by its own description. Make two or three claims of one sentence each, which read as one paragraph, and cite
      `input` for each.
