import { conditions, reports, status } from '../example.ts';

export default [
  reports('PipelineRun.tekton.dev build', conditions({ Succeeded: true }), conditions({ Succeeded: false })),
  status('Task.tekton.dev build', 'ready'),
];
