name: parity_marks
summary: Numbers added to bools.
inouts:
  marked: bool[P]
inputs:
  at: i32[S]
  vote: i32[S]
samplers:
  vote: integers(-1, 2)
compute: |
  marked[at[s]] += (vote[s] for s in range(S))
