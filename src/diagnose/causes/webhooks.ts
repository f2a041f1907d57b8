import { isCustom } from '../../kube/group-kind.ts';
import { failsClosed, WEBHOOK_TYPES, webhookServiceOf } from '../../kube/webhooks.ts';
import { listAt, textAt, type Json } from '../../model/json.ts';
import type { Guard } from '../../model/need.ts';
import { fullNameOf, identityIn, nameOf, type KubeObject } from '../../model/object.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { holds, readCrdOf, unmet, type Expectation } from '../live/object-state.ts';
import { isPresent, withSubjectFirst, type ExistingObject, type ReadResult } from '../live/observed-object.ts';
import { until, type StuckCause } from './cause.ts';
import { jsonPatch, type Repair } from './repairs.ts';

type BlockedRequest = Exclude<Guard['blocks'], 'ready'>;

const HELD: Readonly<Record<BlockedRequest, string>> = {
  apply: 'cannot be applied',
  admit: 'gets no pods',
  delete: 'cannot be deleted',
  release: 'cannot lose its finalizers',
};

function serviceAt(reference: Json | undefined, reader: CachedReader): Promise<ReadResult | undefined> {
  return reader.find(identityIn(reference, { kind: 'Service' }));
}

/** Returns the unmet expectation if the Service of a webhook or an APIService has no ready pod. */
export async function serviceDown(reference: Json | undefined, reader: CachedReader): Promise<Expectation | undefined> {
  const service = await serviceAt(reference, reader);
  return service && (await unmet([service], 'serving', reader))[0];
}

/** Finds the fail-closed webhooks that match a request and have no backend to answer it. */
export async function blockingWebhooks(
  subject: ReadResult,
  blocks: BlockedRequest,
  reader: CachedReader,
): Promise<StuckCause[]> {
  const configurations = await reader.listAll(WEBHOOK_TYPES);
  if (configurations.length === 0) return [];
  const around = await Promise.all([
    reader.get('Namespace', subject.namespace),
    isPresent(subject) && isCustom(subject) ? readCrdOf(subject, reader) : undefined,
    ...configurations
      .flatMap(({ live }) => listAt(live, 'webhooks'))
      .filter(failsClosed)
      .map((webhook) => serviceAt(webhookServiceOf(webhook), reader)),
  ]);
  const { guards } = findNeeds(withSubjectFirst(subject, [...configurations, ...around]), { rules: [] });
  const causes: StuckCause[] = [];
  for (const { guard, backend, reason, ...request } of guards) {
    const next = { object: backend.targets[0]!, state: 'serving' } as const;
    const isMeant = request.subject === subject && request.blocks === blocks && next.object.type === 'Service';
    if (!isMeant || request.doubt || (await holds(next, reader))) continue;
    const index = reason.at && 'path' in reason.at ? Number(reason.at.path[1]) : 0;
    const repairs = [failOpen(guard, index)];
    causes.push(until(HELD[blocks], next, { because: reason.because, names: [guard], repairs }));
  }
  return causes;
}

/** Finds the webhooks that refuse a request: the one that its error names, or else those that would fail. */
export async function requestCauses(
  object: KubeObject,
  request: 'apply' | 'delete',
  error: string,
  reader: CachedReader,
): Promise<StuckCause[]> {
  const named = await refusingWebhook(HELD[request], quoted(error), reader);
  return named.length > 0 ? named : blockingWebhooks(object, request, reader);
}

/** Finds the webhook that an API error names, and leads on to its backend if that is down. */
export async function refusingWebhook(held: string, refusal: string, reader: CachedReader): Promise<StuckCause[]> {
  const [, name] = /failed calling webhook \\?"([^"\\]+)/.exec(refusal) ?? [];
  for (const configuration of name ? await reader.listAll(WEBHOOK_TYPES) : []) {
    const webhooks = listAt(configuration.live, 'webhooks');
    const index = webhooks.findIndex((webhook) => textAt(webhook, 'name') === name);
    if (index < 0) continue;
    const text = `${held} while webhook ${name} of ${nameOf(configuration)} fails`;
    const next = await backendDown(webhooks[index], reader);
    return [{ text, next, because: refusal, names: [configuration], repairs: [failOpen(configuration, index)] }];
  }
  return [];
}

/** Finds the fail-closed webhooks of a configuration that have no ready backend. */
export async function deadBackends(configuration: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const causes: StuckCause[] = [];
  for (const [index, webhook] of listAt(configuration.live, 'webhooks').entries()) {
    const next = await backendDown(webhook, reader);
    const because = `Webhook ${textAt(webhook, 'name')} fails closed.`;
    if (next) causes.push(until('refuses every request', next, { because, repairs: [failOpen(configuration, index)] }));
  }
  return causes;
}

async function backendDown(webhook: Json | undefined, reader: CachedReader): Promise<Expectation | undefined> {
  return failsClosed(webhook) ? serviceDown(webhookServiceOf(webhook), reader) : undefined;
}

function failOpen(configuration: KubeObject, index: number): Repair {
  const name = textAt(configuration.body, 'webhooks', index, 'name');
  return {
    risk: 'disruptive',
    text: `Let webhook ${name} of ${fullNameOf(configuration)} fail open until its backend is back. Requests then pass unchecked.`,
    kubectl: jsonPatch(configuration, [
      { op: 'test', path: `/webhooks/${index}/name`, value: name },
      { op: 'replace', path: `/webhooks/${index}/failurePolicy`, value: 'Ignore' },
    ]),
  };
}
