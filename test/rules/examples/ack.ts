import { conditions, finalizer, reports } from '../example.ts';

const bucket = 'Bucket.s3.services.k8s.aws logs';

export default [
  finalizer(bucket, 'finalizers.GROUP/KIND'),
  reports(bucket, conditions({ 'ACK.ResourceSynced': true }), conditions({ 'ACK.Terminal': true })),
];
