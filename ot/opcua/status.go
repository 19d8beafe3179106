package opcua

import (
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
)

// statusOf is what a client is told for each of the gate's answers.
func statusOf(answer ot.Answer) ua.StatusCode {
	switch answer {
	case ot.Held:
		return ua.StatusBadRequestNotComplete
	case ot.OutOfRange:
		return ua.StatusBadOutOfRange
	case ot.WrongType:
		return ua.StatusBadTypeMismatch
	case ot.AccessDenied:
		return ua.StatusBadUserAccessDenied
	case ot.Unsupported:
		return ua.StatusBadServiceUnsupported
	case ot.TooMany:
		return ua.StatusBadTooManyOperations
	case ot.CannotRecord:
		return ua.StatusBadResourceUnavailable
	case ot.Unreachable:
		return ua.StatusBadNoCommunication
	case ot.Silent:
		return ua.StatusBadTimeout
	case ot.Withheld:
		return ua.StatusBadOperationAbandoned
	}
	return ua.StatusBadRequestNotAllowed
}

// causeOf files the gateway's own refusals for the record.
func causeOf(status ua.StatusCode) ot.Cause {
	switch status {
	case ua.StatusBadServiceUnsupported, ua.StatusBadSubscriptionIDInvalid, ua.StatusBadIdentityChangeNotSupported,
		ua.StatusBadSecurityPolicyRejected, ua.StatusBadSecurityModeRejected:
		return ot.NotLetThrough
	case ua.StatusBadSecurityChecksFailed, ua.StatusBadUserAccessDenied, ua.StatusBadIdentityTokenInvalid,
		ua.StatusBadIdentityTokenRejected, ua.StatusBadApplicationSignatureInvalid, ua.StatusBadUserSignatureInvalid,
		ua.StatusBadSessionIDInvalid, ua.StatusBadSessionNotActivated:
		return ot.UnknownClient
	case ua.StatusBadTCPMessageTooLarge, ua.StatusBadEncodingLimitsExceeded, ua.StatusBadTooManyOperations,
		ua.StatusBadTooManySessions, ua.StatusBadTooManySubscriptions, ua.StatusBadTCPServerTooBusy:
		return ot.OverLimit
	}
	return ot.Malformed
}
