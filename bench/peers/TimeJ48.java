import java.io.File;
import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

/** Argument: a CSV file with the class last. Prints the seconds to fit, after a warm-up. */
public class TimeJ48 {
  public static void main(String[] arguments) throws Exception {
    CSVLoader loader = new CSVLoader();
    loader.setSource(new File(arguments[0]));
    Instances table = loader.getDataSet();
    table.setClassIndex(table.numAttributes() - 1);
    new J48().buildClassifier(new Instances(table, 0, table.numInstances() / 20));
    long start = System.nanoTime();
    new J48().buildClassifier(table);
    System.out.println((System.nanoTime() - start) / 1e9);
  }
}
