import { numberAt, recordAt, type JsonObject } from '../../model/json.ts';
import { START } from '../model/labels.ts';

const NAME = 'tideway-start';
const FOLDER = '/tideway';
const NOBODY = 65_534;

// A shell that is process 1 ignores SIGTERM unless it traps it. The exit must be a failure, or the pod would go on.
const SCRIPT = `trap 'exit 143' TERM INT
echo "Waiting until the annotation ${START} is open."
until read -r state < ${FOLDER}/start; [ "$state" = open ]; do sleep 0.2 2>/dev/null || sleep 1; done`;

export const START_VOLUME: JsonObject = {
  name: NAME,
  downwardAPI: { items: [{ path: 'start', fieldRef: { fieldPath: `metadata.annotations['${START}']` } }] },
};

/** The init container in which a pod waits for its parents. It reads one file, and calls nothing. */
export function waitContainer(podSpec: Readonly<JsonObject>, image: string): JsonObject {
  // An init container's resources overlap with the others', so these cost nothing, keep the pod's QoS class, and
  // pass whatever quota or LimitRange the first container passes.
  const sameAsFirst = (kind: string): JsonObject => {
    const { cpu, memory, 'ephemeral-storage': storage } = recordAt(podSpec, 'containers', 0, 'resources', kind);
    return { cpu, memory, 'ephemeral-storage': storage };
  };
  return {
    name: NAME,
    image,
    command: ['sh', '-c', SCRIPT],
    resources: { requests: sameAsFirst('requests'), limits: sameAsFirst('limits') },
    volumeMounts: [{ name: NAME, mountPath: FOLDER, readOnly: true }],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: numberAt(podSpec, 'securityContext', 'runAsUser') || NOBODY,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}
