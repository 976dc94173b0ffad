package example;

class AssistantInMemoryTest extends Assistant {

    @Override
    Instances start() {
        return Instances.inMemory();
    }
}
