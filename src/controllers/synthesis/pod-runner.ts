import { watchUntil } from '../../cluster/informer.ts';
import { hasStatus, type Address } from '../../cluster/port.ts';
import { addressOf, knownType } from '../../controller-runtime/resource-types.ts';
import { namespacesToWatch } from '../../controller-runtime/shard.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { parseDuration } from '../../model/duration.ts';
import { listAt, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { podTrouble } from '../../readiness/pods.ts';
import type { CompositionContext } from '../context/context.ts';
import { SynthesisError } from './krm-function.ts';
import { outputOf, withSynthesisTimeout, type SynthesizerJob } from './run-command.ts';

const PODS = knownType('v1', 'Pod');
/** The pod label whose value is the synthesis's UUID. */
const SYNTHESIS = 'tideway.dev/synthesis';
const CONTAINER = 'synthesizer';
const TOOLS = '/.tideway';
const NOBODY = 65532;
/** A pod that waits for one of these reasons fails at once, since waiting for the timeout would change nothing. */
const FATAL_REASONS = /^(InvalidImageName|ErrImageNeverPull|ImagePullBackOff|CreateContainerConfigError)$/;

/**
 * Runs the command in a pod that has no token. What a container's main process prints goes to its log, so that process
 * only sleeps, and the command runs beside it with its streams on our connection.
 */
export async function runInPod(context: CompositionContext, job: SynthesizerJob): Promise<Buffer> {
  const { cluster, clock, log } = context.runtime;
  const { namespace } = job.composition.metadata;
  const address = { type: PODS, namespace, name: `synthesis-${job.uuid}` };
  const timeout = job.synthesizer.spec.podTimeout;
  let trouble: string | undefined;
  const timeoutMessage = (): string => `its pod did not finish within ${timeout}${trouble ? `: ${trouble}` : ''}`;
  try {
    return await withSynthesisTimeout(clock, { timeout, timeoutMessage, signal: job.signal }, async ({ signal }) => {
      await cluster.create(address, podOf(context, job, address));
      const options = { clock, signal, isFatal: (error: unknown) => hasStatus(error, 403) };
      await watchUntil(cluster, address, options, (pod) => hasStarted(pod, (text) => (trouble = text)));
      return outputOf({ ...job, signal }, clock, (command) =>
        cluster.exec!(address, { ...command, container: CONTAINER }),
      );
    });
  } finally {
    await cluster.delete(address).catch((error) => log.debug('A pod stays for now', { error: messageOf(error) }));
  }
}

/** Removes the pods of the syntheses that an earlier leader left unfinished. */
export async function removeStrayPods({ runtime, compositions, filter }: CompositionContext): Promise<void> {
  const { cluster, shard, log } = runtime;
  try {
    for (const namespace of namespacesToWatch(shard)) {
      const { items } = await cluster.list({
        type: PODS,
        namespace,
        labelled: filter.withSuffix(SYNTHESIS),
        metadataOnly: true,
      });
      const strays = items.filter(({ metadata }) => {
        const owner = compositions.get(metadata.namespace!, metadata.ownerReferences?.[0]?.name ?? '')?.metadata;
        return owner && owner.uid === metadata.ownerReferences![0]!.uid && hasLabels(owner.labels ?? {}, shard.labels);
      });
      await Promise.all(strays.map((pod) => cluster.delete(addressOf(PODS, pod))));
    }
  } catch (error) {
    log.warn('The pods of earlier syntheses could not be removed', { error: messageOf(error) });
  }
}

/** Returns `true` once the container runs, and throws if it never will. */
function hasStarted(pod: LiveObject | undefined, onTrouble: (text: string) => void): true | undefined {
  if (!pod || pod.metadata.deletionTimestamp) throw new SynthesisError('something deleted its pod');
  const container = listAt(pod, 'status', 'containerStatuses').find((each) => textAt(each, 'name') === CONTAINER);
  if (valueAt(container, 'state', 'running')) return true;
  const phase = textAt(pod, 'status', 'phase');
  const trouble = podTrouble(pod);
  const text = trouble?.message ?? `it is ${phase}`;
  onTrouble(text);
  if (phase === 'Failed' || phase === 'Succeeded' || FATAL_REASONS.test(trouble?.reason ?? '')) {
    throw new SynthesisError(`its pod did not start: ${text}`);
  }
  return undefined;
}

/** The pod meets the `restricted` Pod Security Standard. */
function podOf(
  { settings, filter }: CompositionContext,
  job: SynthesizerJob,
  { namespace, name }: Address,
): JsonObject {
  const { apiVersion, kind, metadata: owner } = job.composition;
  const { image, podTimeout, podOverrides: { labels, annotations, resources, affinity } = {} } = job.synthesizer.spec;
  const seconds = Math.ceil(parseDuration(podTimeout)! / 1000);
  const securityContext = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    capabilities: { drop: ['ALL'] },
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...{ namespace, name, annotations },
      labels: { ...labels, [filter.withSuffix(SYNTHESIS)]: job.uuid },
      ownerReferences: [{ apiVersion, kind, name: owner.name, uid: owner.uid }],
    },
    spec: {
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      restartPolicy: 'Never',
      activeDeadlineSeconds: seconds,
      terminationGracePeriodSeconds: 0,
      affinity,
      securityContext: {
        ...{ runAsNonRoot: true, runAsUser: NOBODY, runAsGroup: NOBODY },
        seccompProfile: { type: 'RuntimeDefault' },
      },
      // The Synthesizer's image may hold nothing but its one program.
      initContainers: [
        {
          ...{ name: 'tools', image: settings.waitImage, resources, securityContext },
          command: ['cp', '/bin/sleep', `${TOOLS}/sleep`],
          volumeMounts: [{ name: 'tools', mountPath: TOOLS }],
        },
      ],
      containers: [
        {
          ...{ name: CONTAINER, image, resources, securityContext },
          command: [`${TOOLS}/sleep`, String(seconds)],
          // The kubelet would expand `$(NAME)`.
          env: Object.entries(job.environment).map(([key, value]) => ({
            name: key,
            value: value.split('$').join('$$'),
          })),
          volumeMounts: [
            { name: 'tools', mountPath: TOOLS, readOnly: true },
            { name: 'tmp', mountPath: '/tmp' },
          ],
        },
      ],
      volumes: ['tools', 'tmp'].map((volume) => ({ name: volume, emptyDir: {} })),
    },
  };
}
