format: 1
page: $OPS/ops-transformer/attention/attention_worker_scheduler/docs/aclnnInplaceAttentionWorkerScheduler.md
name: attention_worker_scheduler
call:
  schedule_context: self
samples:
  - tensor(1024, dtype=int8)
