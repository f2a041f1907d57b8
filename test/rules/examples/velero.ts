import { chartUnless, finalizer, needs, reports, status } from '../example.ts';

const location = 'BackupStorageLocation.velero.io main';

export default [
  chartUnless('velero', 'skip', 'Schedule.velero.io', 'operator'),
  needs(`${location} spec: {credential: {name: keys}}`, ['Secret keys'], 'ready: Secret keys exists'),
  reports(location, 'phase: Available'),
  reports('Schedule.velero.io nightly spec: {},', 'phase: Enabled', 'phase: FailedValidation'),
  status('Schedule.velero.io nightly spec: {paused: true}', 'ready'),
  reports('Restore.velero.io again', 'phase: Completed', 'phase: PartiallyFailed'),
  finalizer('Restore.velero.io again', 'restores.velero.io/external-resources-finalizer'),
  finalizer(location, false),
];
