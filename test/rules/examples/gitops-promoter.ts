import { conditions, reports, status } from '../example.ts';

const gate = 'TimedCommitStatus.promoter.argoproj.io soak';
const isReady = conditions({ Ready: true });

export default [
  reports('CommitStatus.promoter.argoproj.io tests', `${isReady}, phase: pending`),
  reports(gate, `${isReady}, environments: [{phase: pending}]`),
  status(`${gate} status: {${isReady}, environments: [{phase: failure}]}`, 'waiting'),
];
