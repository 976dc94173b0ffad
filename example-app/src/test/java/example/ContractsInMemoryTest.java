package example;

class ContractsInMemoryTest extends Contracts {

    @Override
    Instances start() {
        return Instances.inMemory();
    }
}
