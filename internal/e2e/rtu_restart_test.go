package e2e

import (
	"strings"
	"testing"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

func TestALateReplyFromBeforeARestartAnswersNoOtherRead(t *testing.T) {
	t.Parallel()
	line := modbustest.NewRTUDevice(t)
	g := startGateway(t, strings.NewReplacer("tcp://UPSTREAM", "rtu+tcp://"+line.Addr(), `"10s"`, "\"1s\"\nlate_reply = \"5m\"").
		Replace(modbusDevice("oven", "UPSTREAM", 1))+tuner)
	line.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Mute: true} })
	eventually(t, "a read is left unanswered", func() bool {
		return g.oven().send(modbustest.Read(ot.Holding, 0, 1)) == unanswered && line.Requests() > 0
	})
	g.stop()

	// Whatever the line says next could be the reply to that read.
	line.SetHook(nil)
	g.start()
	oven := g.oven()
	eventually(t, "a read of another size passes", func() bool { return oven.send(modbustest.Read(ot.Holding, 1, 2)) == passed })
	equal(t, "the exception to a read that is alike", oven.send(modbustest.Read(ot.Holding, 1, 1)), unanswered)
}
