import { chart, makes, release, withValue } from '../example.ts';

const storageClass = 'StorageClass.storage.k8s.io/longhorn';

export default [
  chart('longhorn', 'RecurringJob.longhorn.io', 'operator'),
  makes(release('longhorn'), storageClass, 'left behind'),
  withValue('longhorn', 'persistence.createStorageClass=false').map((installer) =>
    makes(installer, storageClass, 'not made'),
  ),
];
