name: distillation_loss
summary: The cross entropy between two softmaxes at a temperature.
types:
  T: [f32, bf16]
inputs:
  student: T[M, V]
  teacher: T[M, V]
outputs:
  y: f32[M]
requires:
  - V > 0
compute: |
  top_s[m] = max(student[m, v] / 2 for v in range(V))
  top_t[m] = max(teacher[m, v] / 2 for v in range(V))
  e[m, v] = exp(teacher[m, v] / 2 - top_t[m])
  log_total[m] = top_s[m] + log(sum(exp(student[m, v] / 2 - top_s[m]) for v in range(V)))
  y[m] = log_total[m] - sum(e[m, v] * student[m, v] / 2 for v in range(V)) / sum(e[m, v] for v in range(V))
workloads:
  - {device: cpu, sizes: {M: 60, V: 32003}}
reference: |
  import torch.nn.functional as F

  def reference(student, teacher):
      return F.cross_entropy(student / 2, (teacher / 2).softmax(1), reduction="none")
