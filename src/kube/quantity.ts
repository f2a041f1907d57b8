const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?:([KMGTPE])i|([numkMGTPE]))?$/;

export function parseQuantity(text: string): number | undefined {
  const [, digits, binary, decimal] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return undefined;
  if (binary) return Number(digits) * 1024 ** ('KMGTPE'.indexOf(binary) + 1);
  const power = decimal ? 'num kMGTPE'.indexOf(decimal) - 3 : 0;
  return power < 0 ? Number(digits) / 1000 ** -power : Number(digits) * 1000 ** power;
}
