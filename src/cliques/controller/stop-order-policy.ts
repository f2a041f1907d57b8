// In a foreground deletion, the garbage collector deletes all that a set owns at once, whatever its finalizers.
import type { JsonObject } from '../../model/json.ts';
import type { CliqueApi } from '../model/labels.ts';
import { APPLIED_HASH } from './writer.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';
/** The garbage collector's user name depends on the cluster, but its requests differ from kubectl's by a UID. */
const IS_CASCADE = [
  "request.options.?propagationPolicy.orValue('') == 'Foreground'",
  'request.options.?preconditions.?uid.hasValue()',
  `oldObject.metadata.?annotations[?'${APPLIED_HASH}'].hasValue()`,
].join(' && ');

/** Returns the admission policy that leaves those deletions to the controller, which makes them in order. */
export function stopOrderPolicy({ group, managedBy }: CliqueApi): JsonObject[] {
  const metadata = { name: `ordered-stop.${group}` };
  const deletionsOf = (apiGroup: string, ...resources: string[]): JsonObject => ({
    apiGroups: [apiGroup],
    apiVersions: ['*'],
    operations: ['DELETE'],
    resources,
  });
  const spec = {
    failurePolicy: 'Ignore',
    matchConstraints: {
      objectSelector: { matchLabels: managedBy },
      resourceRules: [deletionsOf(group, 'podcliques', 'podcliquescalinggroups'), deletionsOf('', 'services')],
    },
    validations: [{ expression: `!(${IS_CASCADE})`, message: 'Tideway deletes the parts of a PodCliqueSet in order' }],
  };
  return [
    { apiVersion: API_VERSION, kind: 'ValidatingAdmissionPolicy', metadata, spec },
    {
      apiVersion: API_VERSION,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  ];
}
