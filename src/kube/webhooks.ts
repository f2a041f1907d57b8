import { textAt, valueAt, type Json } from '../model/json.ts';

export const API_SERVICE = 'APIService.apiregistration.k8s.io';
export const WEBHOOK_TYPES = ['Mutating', 'Validating'].map(
  (kind) => `${kind}WebhookConfiguration.admissionregistration.k8s.io`,
);

/** Whether a webhook, or the spec of an admission policy, refuses a request that it cannot evaluate. */
export function failsClosed(webhook: Json | undefined): boolean {
  return textAt(webhook, 'failurePolicy') !== 'Ignore';
}

/** The reference to the Service behind a webhook. */
export function webhookServiceOf(webhook: Json | undefined): Json | undefined {
  return valueAt(webhook, 'clientConfig', 'service');
}

/** The reference to the Service that converts the objects of a CRD between versions. */
export function conversionServiceOf(crd: Json): Json | undefined {
  return webhookServiceOf(valueAt(crd, 'spec', 'conversion', 'webhook'));
}
