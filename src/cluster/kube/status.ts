import { STATUS_CODES } from 'node:http';
import { fromJsonText, listAt, numberAt, textAt, type Json } from '../../model/json.ts';
import { ApiError } from '../port.ts';

export function errorOfStatus(status: Json | undefined, code: number, retryAfterMs?: number): ApiError {
  const phrase = STATUS_CODES[code] ?? 'Unknown';
  const reason = textAt(status, 'reason') || (code === 500 ? 'InternalError' : phrase.replaceAll(' ', ''));
  const seconds = numberAt(status, 'details', 'retryAfterSeconds');
  const causes = listAt(status, 'details', 'causes').map((cause) => ({
    reason: textAt(cause, 'reason'),
    message: textAt(cause, 'message'),
    field: textAt(cause, 'field'),
  }));
  return new ApiError(code, reason, textAt(status, 'message') || `The server answered ${code} ${phrase}`, {
    causes,
    objectName: textAt(status, 'details', 'name'),
    retryAfterMs: retryAfterMs ?? (seconds && seconds * 1000),
  });
}

/** The error for a refusal, whose body is a Status unless it comes from a proxy or from flow control. */
export function errorOfResponse(code: number, body: string, retryAfter: string | undefined): ApiError {
  const text = body.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  const excerpt = text.length > 200 ? text.slice(0, 200).replace(/\S*$/, '…') : text;
  const status = jsonIn(body) ?? { message: excerpt && `The server answered ${code}: ${excerpt}` };
  return errorOfStatus(status, code, retryAfter ? delayOf(retryAfter) : undefined);
}

function delayOf(retryAfter: string): number | undefined {
  const delay = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.max(delay, 0);
}

/** Gives `undefined` for text that is not JSON. The parser's own error would quote the text, which may be a Secret. */
export function jsonIn(text: string): Json | undefined {
  try {
    return fromJsonText(text);
  } catch {
    return undefined;
  }
}

/** The texts of Warning headers, which Node joins with commas and reads as Latin-1. Kubernetes sends only code 299. */
export function warningsIn(header = ''): string[] {
  const warnings = Buffer.from(header, 'latin1')
    .toString()
    .matchAll(/(\d{3}) \S+ "((?:[^"\\]|\\.)*)"/g);
  return [...warnings].flatMap(([, code, text]) => (code === '299' && text ? text.replace(/\\(.)/g, '$1') : []));
}
