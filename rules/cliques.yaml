rules:
  # ai-dynamo/grove operator/api/core/v1alpha1/podcliqueset.go: it has no Ready condition.
  - name: cliques-grove-status
    match: { group: grove.io, kind: PodCliqueSet }
    readyWhen: >-
      self.status.observedGeneration == self.metadata.generation &&
      self.status.?availableReplicas.orValue(0) >= self.spec.?replicas.orValue(0) &&
      (self.spec.?updateStrategy.?type.orValue('') == 'OnDelete' ||
      self.status.?updatedReplicas.orValue(0) >= self.spec.?replicas.orValue(0) &&
      (!has(self.status.updateProgress) || has(self.status.updateProgress.updateEndedAt)))
    # Only where Tideway serves this API.
    failedWhen: >-
      self.status.?conditions.orValue([]).exists(c,
      c.reason == 'Invalid' && c.observedGeneration == self.metadata.generation)
    finalizer: grove.io/podcliqueset.grove.io

  # cliques/controller of this project, reconcile-set.ts
  - name: cliques-status
    match: { group: tideway.dev, kind: PodCliqueSet }
    readyWhen: self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
    failedWhen: self.status.conditions.exists(c, c.type == 'Ready' && c.reason == 'Invalid')
    finalizer: tideway.dev/ordered-stop

  # ai-dynamo/grove operator/internal/controller/clustertopology/reconciler.go: a set reads the spec alone.
  - name: cliques-topology-status
    match: { group: [grove.io, tideway.dev], kind: ClusterTopologyBinding }
    readyWhen: 'true'
    finalizer: false
