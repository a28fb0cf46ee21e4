name: policy_entropy
summary: The entropy of each row's softmax, and the log probability of its chosen element.
types:
  T: [f32, bf16]
inputs:
  logits: T[M, V]
  chosen: i64[M]
outputs:
  entropy: f32[M]
  log_p: f32[M]
compute: |
  top[m] = max(logits[m, v] for v in range(V))
  total[m] = sum(exp(logits[m, v] - top[m]) for v in range(V))
  mean[m] = sum(exp(logits[m, v] - top[m]) * logits[m, v] for v in range(V)) / total[m]
  entropy[m] = top[m] + log(total[m]) - mean[m]
  log_p[m] = logits[m, chosen[m]] - top[m] - log(total[m])
samplers:
  chosen: integers(0, V)
workloads:
  - {device: cpu, sizes: {M: 70, V: 50257}}
reference: |
  def reference(logits, chosen):
      log_p = logits.log_softmax(1)
      return -(log_p.exp() * log_p).sum(1), log_p.gather(1, chosen[:, None])[:, 0]
