// Apart from what evaluates them, so that naming them at the command's start loads no CEL.
export const NEEDS_ANNOTATIONS = {
  'tideway.dev/apply-needs': 'apply',
  'tideway.dev/ready-needs': 'ready',
  'tideway.dev/delete-needs': 'delete',
} as const;
