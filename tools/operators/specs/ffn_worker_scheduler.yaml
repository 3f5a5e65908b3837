format: 1
page: $OPS/ops-transformer/ffn/ffn_worker_scheduler/docs/aclnnInplaceFfnWorkerScheduler.md
name: ffn_worker_scheduler
call:
  schedule_context: self
samples:
  - tensor(1024, dtype=int8), sync_group_size=2
