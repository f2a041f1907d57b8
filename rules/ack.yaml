rules:
  # aws-controllers-k8s/code-generator templates/pkg/resource/descriptor.go.tpl: the name has the group and kind in it.
  - name: ack-finalizer
    match: { group: '*.services.k8s.aws' }
    finalizer: finalizers.GROUP/KIND

  # aws-controllers-k8s/runtime apis/core/v1alpha1/conditions.go
  - name: ack-status
    match: { group: '*.services.k8s.aws' }
    readyWhen: self.status.conditions.exists(c, c.type == 'ACK.ResourceSynced' && c.status == 'True')
    failedWhen: self.status.conditions.exists(c, c.type == 'ACK.Terminal' && c.status == 'True')
