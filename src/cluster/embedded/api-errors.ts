// The API server's errors, in its own words.
import { typeOf } from '../../model/object.ts';
import { ApiError, type Address, type StatusCause } from '../port.ts';

function resourceOf({ type, name }: Address): string {
  return `${typeOf({ group: type.group, kind: type.plural })} "${name}"`;
}

export function badRequest(message: string): ApiError {
  return new ApiError(400, 'BadRequest', message);
}

export function forbidden(address: Address, why: string, causes?: StatusCause[]): ApiError {
  return new ApiError(403, 'Forbidden', `${resourceOf(address)} is forbidden: ${why}`, { causes });
}

export function notFound(address: Address): ApiError {
  return new ApiError(404, 'NotFound', `${resourceOf(address)} not found`);
}

export function notServed(): ApiError {
  return new ApiError(404, 'NotFound', 'the server could not find the requested resource');
}

export function alreadyExists(address: Address, terminating: boolean): ApiError {
  const prefix = terminating ? 'object is being deleted: ' : '';
  return new ApiError(409, 'AlreadyExists', `${prefix}${resourceOf(address)} already exists`);
}

export function conflict(address: Address, why: string): ApiError {
  return new ApiError(409, 'Conflict', `Operation cannot be fulfilled on ${resourceOf(address)}: ${why}`);
}

export function invalid({ type, name }: Address, causes: StatusCause[]): ApiError {
  const faults = causes.map(({ field, message }) => `${field}: ${message}`).join(', ');
  const message = `${typeOf(type)} "${name}" is invalid: ${causes.length > 1 ? `[${faults}]` : faults}`;
  return new ApiError(422, 'Invalid', message, { causes });
}
