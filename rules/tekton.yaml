rules:
  # tektoncd/pipeline pkg/apis/pipeline/v1/pipelinerun_types.go, taskrun_types.go
  - name: tekton-run-status
    match: { group: tekton.dev, kind: [PipelineRun, TaskRun] }
    readyWhen: self.status.conditions.exists(c, c.type == 'Succeeded' && c.status == 'True')
    failedWhen: self.status.conditions.exists(c, c.type == 'Succeeded' && c.status == 'False')

  # tektoncd/pipeline pkg/apis/pipeline/v1/pipeline_types.go, task_types.go: they have no status.
  - name: tekton-definition-status
    match: { group: tekton.dev, kind: [Pipeline, Task] }
    readyWhen: 'true'
