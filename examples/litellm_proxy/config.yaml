# Set LITELLM_MASTER_KEY, PROXY_MODEL (a LiteLLM name, as in openai/NAME) and the provider's key, then:
#   litellm --config examples/litellm_proxy/config.yaml --host 127.0.0.1 --port 4000
model_list:
  - model_name: guarded
    litellm_params:
      model: os.environ/PROXY_MODEL

guardrails:
  - guardrail_name: halluguard
    litellm_params:
      guardrail: halluguard_litellm.HalluGuardrail
      mode: [pre_call, post_call]
      # Without this, a request that leaves the guardrail out or misspells it goes unguarded.
      default_on: true
      halluguard:
        on_flag: annotate
