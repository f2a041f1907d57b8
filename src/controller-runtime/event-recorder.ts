import { objectKey } from '../cluster/informer.ts';
import type { Cluster } from '../cluster/port.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { formatTimestamp } from '../kube/timestamp.ts';
import type { Clock } from '../model/clock.ts';
import { messageOf } from '../model/problem.ts';
import type { Log } from './log.ts';
import { knownType } from './resource-types.ts';

const EVENTS = knownType('v1', 'Event');
const QUIET_PERIOD = 600_000;
/** The limit per object and reason in one quiet period, so that a crash loop cannot flood the API server. */
const MOST_EVENTS = 20;
const LONGEST_MESSAGE = 1024;

export interface EventRecorder {
  record(object: LiveObject, type: 'Normal' | 'Warning', reason: string, message: string): void;
}

/** Records Events and logs them. Writes are best effort: nothing waits for one, and a failure is only logged. */
export function eventRecorder(cluster: Cluster, clock: Clock, log: Log): EventRecorder {
  /** Oldest first. */
  const recent = new Map<string, { since: number; messages: Set<string> }>();
  let sequence = 0;

  function isNew(key: string, message: string): boolean {
    const now = clock.now();
    for (const [old, { since }] of recent) {
      if (now - since < QUIET_PERIOD) break;
      recent.delete(old);
    }
    const entry = recent.get(key) ?? { since: now, messages: new Set<string>() };
    if (entry.messages.has(message) || entry.messages.size >= MOST_EVENTS) return false;
    entry.messages.add(message);
    recent.set(key, entry);
    return true;
  }

  return {
    record(object, type, reason, message) {
      const { apiVersion, kind, metadata } = object;
      if (!isNew(`${metadata.uid}/${reason}`, message)) return;
      log[type === 'Normal' ? 'info' : 'warn'](message, { reason, kind, object: objectKey(object) });
      const now = clock.now();
      const time = formatTimestamp(now);
      const namespace = metadata.namespace ?? 'default';
      const name = `${metadata.name.slice(0, 200).replace(/[.-]+$/, '')}.${now.toString(16)}${sequence++}`;
      const event = {
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { namespace, name },
        involvedObject: { apiVersion, kind, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid },
        type,
        reason,
        message: message.slice(0, LONGEST_MESSAGE),
        source: { component: 'tideway' },
        firstTimestamp: time,
        lastTimestamp: time,
        count: 1,
      };
      cluster
        .create({ type: EVENTS, namespace, name }, event)
        .catch((error: unknown) => log.debug('An Event was not written', { error: messageOf(error) }));
    },
  };
}
