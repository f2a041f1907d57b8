import { chartUnless, conditions, reports, status } from '../example.ts';

export default [
  chartUnless('argo-workflows', 'crds.install=false', 'CronWorkflow.argoproj.io', 'operator'),
  reports('Workflow.argoproj.io build', 'phase: Succeeded', 'phase: Error'),
  status('WorkflowTemplate.argoproj.io build', 'ready'),
  status('CronWorkflow.argoproj.io nightly', 'ready'),
  status('CronWorkflow.argoproj.io nightly status: {conditions: null}', 'ready'),
  status(`CronWorkflow.argoproj.io nightly status: {${conditions({ SpecError: true })}}`, 'waiting'),
];
