format: 1
page: $OPS/ops-cv/objdetect/iou_v2/docs/aclnnIou.md
name: npu_iou
outputs:
  overlap: empty([bboxes.shape[0], gtboxes.shape[0]], bboxes.dtype)
call:
  mode: "'iof' if mode == 1 else 'iou'"
  eps: 0.01
  aligned: False
returns:
  - overlap.transpose(0, 1).contiguous()
samples:
  - tensor(3, 4), tensor(5, 4)
  - tensor(3, 4), tensor(5, 4), 1
