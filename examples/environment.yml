# The Node and the Python that CI runs the examples with. `make example-tools` installs them in examples/.tools.
channels: [conda-forge]
dependencies:
  - nodejs=24.16.0
  - python=3.12
  - langchain=1.2.13
  - langchain-core=1.2.20
  - langchain-openai=1.1.11
  - langgraph=1.1.3
  - langgraph-checkpoint=4.0.1
  - langgraph-prebuilt=1.0.8
  - openai=2.29.0
