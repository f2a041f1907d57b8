import type { RevisionRecord } from './format.ts';

/** A Secret holds 1 MiB. */
const SLICE_BYTES = 768 * 1024;
/** Manifests up to this size share the head's Secret while they are current, so a small stack costs one write. */
const INLINE_BYTES = 48 * 1024;
/** The first slice of states is in the head's Secret. */
export const STATES_PER_SLICE = 1000;

export function sliceCountFor(manifests: Buffer): number {
  return manifests.length <= INLINE_BYTES ? 0 : Math.ceil(manifests.length / SLICE_BYTES);
}

export function manifestSlice(manifests: Buffer, index: number): Buffer {
  return manifests.subarray(index * SLICE_BYTES, (index + 1) * SLICE_BYTES);
}

export function manifestParts(record: Pick<RevisionRecord, 'number' | 'checksum' | 'slices'>): string[] {
  return Array.from({ length: record.slices }, (_, index) => partOf(record, `m${index}`));
}

export function statePart(record: RevisionRecord, index: number): string {
  return partOf(record, `s${index}`);
}

/** The numbers of the state slices that have Secrets of their own. */
export function outerStateSlices(states: number): number[] {
  return Array.from({ length: Math.max(Math.ceil(states / STATES_PER_SLICE) - 1, 0) }, (_, index) => index + 1);
}

/** The checksum keeps apart two runs that each took the same number for their revision. */
function partOf({ number, checksum }: Pick<RevisionRecord, 'number' | 'checksum'>, slice: string): string {
  return `r${number}-${checksum.slice(0, 8)}-${slice}`;
}
